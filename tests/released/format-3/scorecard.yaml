format: 3
label: outcome
positive: bad
points: {score: 500, odds: 20, pdo: 40}
estimator: default
discriminative: true
nodes:
  outcome:
    type: categorical
    parents: []
    states: [bad, good]
    states_from: data
    counts: [92, 1408]
    terms:
      bias: [-0.001, 0]
  debt_ratio:
    type: binned
    reason: {code: R01, text: Debts are too high}
    parents: [outcome]
    edges: [30.5, 42, 50]
    whole: false
    states: [<=30.5, '(30.5, 42]', '(42, 50]', '>50']
    monotone: increasing
    counts:
      bad: [16, 33, 30, 13]
      good: [535, 678, 169, 26]
    terms:
      weights:
        bad: [-0.953, -0.16, 0.868, 2.094]
      errors: [0.153, 0.083, 0.177, 0.31]
      offsets: [-0.98, -0.755, -2.12, -4.042]
  age:
    type: binned
    parents: [outcome]
    edges: [36, 41, 46.3]
    whole: false
    states: [<=36, '(36, 41]', '(41, 46.3]', '>46.3']
    monotone: decreasing
    counts:
      bad: [25, 28, 22, 17]
      good: [217, 336, 409, 446]
    terms:
      weights:
        bad: [0.629, 0.258, -0.174, -0.714]
      errors: [0.188, 0.112, 0.073, 0.156]
      offsets: [-1.886, -1.441, -1.243, -1.148]
  late_payments:
    type: categorical
    parents: [outcome]
    states: ['0', '1', '2', '3']
    states_from: data
    ordered: true
    counts:
      bad: [49, 23, 11, 9]
      good: [1143, 163, 72, 30]
    terms:
      weights:
        bad: [-0.358, 0.635, 0.892, 1.388]
      errors: [0.048, 0.24, 0.332, 0.406]
      offsets: [-0.218, -2.147, -2.987, -3.83]
  home:
    type: categorical
    parents: [outcome]
    states: [mortgage, owns, rents]
    states_from: data
    counts:
      bad: [29, 8, 55]
      good: [643, 369, 396]
    terms:
      weights:
        bad: [-0.321, -1.018, 0.707]
      errors: [0.142, 0.266, 0.167]
      offsets: [-0.794, -1.346, -1.283]
  purpose:
    type: categorical
    parents: [outcome]
    states: [boat, business, car, house]
    states_from: data
    counts:
      bad: [2, 28, 32, 30]
      good: [4, 267, 598, 539]
    terms:
      weights:
        bad: [0.491, 0.491, -0.126, -0.215]
      errors: [0.196, 0.196, 0.134, 0.147]
      offsets: [-5.567, -1.668, -0.861, -0.958]
  branch:
    type: categorical
    parents: [outcome, home]
    states: [east, north, south]
    states_from: data
    counts:
      bad:
        mortgage: [11, 4, 14]
        owns: [1, 4, 3]
        rents: [31, 12, 12]
      good:
        mortgage: [193, 203, 247]
        owns: [66, 189, 114]
        rents: [190, 67, 139]
    terms:
      weights:
        bad: [0.137, -0.174, 0.011]
      errors: [0.151, 0.176, 0.152]
      offsets:
        mortgage: [-1.204, -1.163, -0.952]
        owns: [-1.718, -0.677, -1.17]
        rents: [-0.724, -1.726, -1.085]
