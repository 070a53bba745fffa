format: 4
label: y
positive: bad
points: {score: 600, odds: 50, pdo: 20, whole: true}
estimator: default
discriminative: true
left_out: {row_id: an identifier, noise: 'no gain beyond chance, beside the other features'}
nodes:
  y:
    type: categorical
    parents: []
    states: [bad, good]
    states_from: data
    counts: [549, 991]
    terms:
      bias: [-0.02488298590440284, 0.004886082805646965]
      remainder: [0.007950217775, 0]
    deciles: [-2.010126824, -1.455609079, -1.005063412, -0.658489822, -0.242601513, 0.138629436, 0.589175103, 1.005063412, 1.628895874]
  debt:
    type: binned
    reason: {code: R1, text: Debt is high}
    parents: [y]
    edges: [25, 28, 35, 41, 48]
    whole: false
    states: [<=25, '(25, 28]', '(28, 35]', '(35, 41]', '(41, 48]', '>48', (missing)]
    missing: state
    monotone: increasing
    counts:
      bad: [33, 32, 121, 121, 112, 50, 80]
      good: [149, 90, 289, 216, 131, 41, 75]
    terms:
      weights:
        bad: [-1.0743781298679151, -0.5891751034759535, -0.34657359027997264, 0.10397207708399178, 0.6238324625039507, 1.0050634118119206, 0.6238324625039507]
      errors: [0.194, 0.223, 0.107, 0.121, 0.139, 0.244, 0.182]
      offsets: [-1.82, -2.312, -1.185, -1.564, -2.108, -3.317, -2.575]
      checksum: 4052436565/3739044679
    deciles: [23.6, 27.3, 29.9, 32.5, 34.8, 37.3, 39.5, 42.3, 46.1]
  job:
    type: categorical
    parents: [y]
    states: [clerk, farm, nurse, sales]
    states_from: data
    groups:
    - [sales, farm]
    counts:
      bad: [104, 178, 108, 159]
      good: [317, 193, 291, 190]
    terms:
      weights:
        bad: [-0.7624618986159398, 0.6238324625039507, -0.5891751034759535, 0.6238324625039507]
      errors: [0.11, 0.071, 0.111, 0.071]
      offsets: [-1.052, -1.724, -1.147, -1.771]
      checksum: 4282797345/98104368
  grade:
    type: categorical
    parents: [y]
    states: [A, B, C, D]
    monotone: increasing
    counts:
      bad: [108, 114, 134, 193]
      good: [276, 274, 251, 190]
    terms:
      weights:
        bad: [-0.34657359027997264, -0.34657359027997264, 0, 0.7278045395879426]
      errors: [0.064, 0.064, 0.109, 0.11]
      offsets: [-1.244, -1.245, -1.367, -1.737]
      checksum: 3328429713/4164504222
  bureau:
    type: binned
    parents: [y]
    edges: [350, 380, 620, 660, 770]
    special: ['9999']
    whole: true
    states: [<=350, '(350, 380]', '(380, 620]', '(620, 660]', '(660, 770]', '>770', '9999']
    monotone: decreasing
    counts:
      bad: [79, 39, 245, 32, 73, 29, 52]
      good: [67, 43, 388, 66, 229, 162, 36]
    terms:
      weights:
        bad: [1.0050634118119206, 0.658489821531948, 0.13862943611198905, -0.2772588722239781, -0.7624618986159398, -1.2823222840358988, 1.2130075659799042]
      errors: [0.189, 0.249, 0.076, 0.251, 0.139, 0.202, 0.247]
      offsets: [-2.853126012787, -3.222082560102, -0.932017381074, -2.655965237852, -1.388904404093, -1.722839225065, -3.468152084398]
      checksum: 999927304/3151652954
    deciles: [350, 405, 462, 519, 566, 624, 680, 735, 788]
  call:
    type: binned
    unit: mm:ss
    parents: [y]
    edges: [20, 35, 42, 50, 65]
    whole: false
    states: [<=20, '(20, 35]', '(35, 42]', '(42, 50]', '(50, 65]', '>65']
    monotone: increasing
    counts:
      bad: [5, 46, 60, 113, 219, 106]
      good: [36, 154, 139, 233, 296, 133]
    terms:
      weights:
        bad: [-1.3862943611198906, -0.7278045395879426, -0.3812309493079699, -0.10397207708399178, 0.2772588722239781, 0.6238324625039507]
      errors: [0.489, 0.178, 0.17, 0.119, 0.089, 0.144]
      offsets: [-3.257, -1.806, -1.901, -1.443, -1.199, -2.125]
      checksum: 2073889128/3048403611
    deciles: [31.083333333333332, 37.62, 42.78333333333333, 46.52, 49.61666666666667, 53.51, 57.5, 62.11, 69]
  floor:
    type: binned
    unit: ordinal
    parents: [y]
    edges: [6, 13, 21, 25]
    whole: true
    states: [<=6, '(6, 13]', '(13, 21]', '(21, 25]', '>25']
    monotone: increasing
    counts:
      bad: [70, 117, 136, 101, 125]
      good: [242, 273, 234, 117, 125]
    terms:
      weights:
        bad: [-0.8317766166719343, -0.3812309493079699, 0.06931471805599453, 0.48520302639196167, 0.7971192576439371]
      errors: [0.136, 0.112, 0.112, 0.149, 0.14]
      offsets: [-1.338, -1.251, -1.45, -2.171, -2.196]
      checksum: 1109377323/959834755
    deciles: [4, 6, 9, 12, 15, 18, 22, 24, 28]
costs:
  approve: {bad: 4, good: 0}
  decline: {bad: 0, good: 1}
columns: [row_id, debt, job, grade, bureau, call, floor, noise, y]
