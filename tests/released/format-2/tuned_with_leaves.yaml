format: 2
label: y
estimator: k2
discriminative: true
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    counts: [90, 95, 115]
    tuning:
      weights: [1]
      offsets: [-0.001, -0.001, 0.001]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red, (missing)]
    states_from: data
    missing: state
    counts:
      p: [0, 0, 39, 38, 13]
      q: [48, 0, 41, 0, 6]
      r: [49, 59, 0, 0, 7]
    tuning:
      weights: [0.729, 0.271]
      offsets:
        p: [-1.226, -0.372, -0.226, 0.602, 0.284]
        q: [0.001, -2.051, 0.344, -3.059, 0.15]
        r: [0.152, 0.505, -2.883, -1.678, -2.508]
  count:
    type: categorical
    parents: [y]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    ordered: true
    counts:
      p: [25, 30, 21, 0, 0]
      q: [0, 24, 24, 31, 0]
      r: [0, 0, 34, 30, 39]
    tuning:
      weights: [0.719, 0.281]
      offsets:
        p: [0.674, 0.26, -0.384, -1.011, -0.961]
        q: [-0.168, 0.343, -0.215, -0.031, -0.304]
        r: [-2.536, -2.191, 0.039, 0.177, 0.282]
  flag:
    type: categorical
    parents: [y]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    counts:
      p: [65, 17]
      q: [46, 44]
      r: [19, 87]
    tuning:
      weights: [0.74, 0.26]
      offsets:
        p: [0.345, -0.746]
        q: [0.312, -0.41]
        r: [-1.565, 0.398]
  size:
    type: binned
    parents: [y]
    edges: [0.385, 0.695, 1.455]
    states: [<=0.385, '(0.385, 0.695]', '(0.695, 1.455]', '>1.455']
    counts:
      p: [70, 7, 3, 0]
      q: [4, 16, 53, 10]
      r: [0, 0, 15, 85]
    tuning:
      weights: [0.743, 0.257]
      offsets:
        p: [0.718, -2.023, -3.013, -4.779]
        q: [-2.339, 0.951, 0.469, -1.373]
        r: [-5.485, -4.246, -0.188, 0.382]
  height:
    type: gaussian
    parents: [y]
    normal:
      p: {mean: 169.86428571428573, sd: 4.099466947262862, count: 84}
      q: {mean: 175.32380952380953, sd: 4.362846903866323, count: 84}
      r: {mean: 180.13333333333333, sd: 3.887358429004915, count: 105}
  note:
    type: text
    parents: [y]
    split: words
    states: [blue, cyan, gold, green, grey, pink, red, teal]
    states_from: data
    counts:
      p: [92, 107, 0, 114, 0, 0, 112, 0]
      q: [103, 110, 0, 0, 111, 101, 0, 0]
      r: [0, 0, 114, 0, 121, 152, 0, 138]
