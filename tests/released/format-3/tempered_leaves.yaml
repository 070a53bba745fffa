format: 3
label: y
estimator: default
discriminative: true
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    counts: [71, 64, 65]
    terms:
      bias: [0, 0.329, -0.392]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red]
    states_from: data
    counts:
      p: [0, 0, 35, 29]
      q: [24, 0, 31, 0]
      r: [34, 27, 0, 0]
    terms:
      weights:
        p: [-0.006, 0.001, 0.005, 0.001]
        q: [-0.001, -0.006, 0.004, -0.002]
        r: [0.007, 0.006, -0.009, 0]
      offsets: [-0.511, -1.298, -0.389, -1.213]
  count:
    type: categorical
    parents: [y]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    ordered: true
    counts:
      p: [15, 25, 15, 0, 0]
      q: [0, 18, 25, 16, 0]
      r: [0, 0, 17, 19, 18]
    terms:
      weights:
        p: [1.001, 0.245, 0.13, -0.625, -0.614]
        q: [-0.628, 0.326, 0.118, -0.126, -0.385]
        r: [-0.376, -0.602, -0.258, 0.786, 1.038]
      offsets: [-2.372, -1.17, -0.713, -1.631, -2.147]
  flag:
    type: categorical
    parents: [y]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    counts:
      p: [47, 17]
      q: [22, 33]
      r: [11, 49]
    terms:
      weights:
        p: [0.002, -0.002]
        q: [0.002, -0.001]
        r: [-0.004, 0.003]
      offsets: [-0.692, -0.477]
  size:
    type: binned
    parents: [y]
    edges: [0.255, 1.31, 1.875]
    states: [<=0.255, '(0.255, 1.31]', '(1.31, 1.875]', '>1.875']
    counts:
      p: [43, 20, 0, 0]
      q: [1, 38, 14, 2]
      r: [0, 3, 16, 39]
    terms:
      weights:
        p: [2.268, -0.06, -1.475, -1.265]
        q: [-1.548, 1.487, 0.612, -0.998]
        r: [-0.755, -1.424, 0.896, 2.274]
      offsets: [-2.272, -2.016, -1.968, -1.977]
  height:
    type: gaussian
    parents: [y]
    tempering: 0.76
    normal:
      p: {mean: 169.6274193548387, sd: 3.2698115440830735, count: 62}
      q: {mean: 174.61272727272728, sd: 3.8142819910748615, count: 55}
      r: {mean: 179.95714285714286, sd: 4.730254340143771, count: 56}
  note:
    type: text
    parents: [y]
    tempering: 0.543
    split: words
    states: [blue, cyan, gold, green, grey, pink, red, teal]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [64, 0.25]
    counts:
      p: [83, 78, 0, 67, 0, 0, 72, 0]
      q: [75, 65, 0, 0, 75, 60, 0, 0]
      r: [0, 0, 66, 0, 57, 73, 0, 79]
