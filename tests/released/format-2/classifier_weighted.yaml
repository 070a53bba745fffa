format: 2
label: y
estimator: k2
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    counts: [180, 95, 115]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red, (missing)]
    states_from: data
    missing: state
    counts:
      p: [0, 0, 78, 76, 26]
      q: [48, 0, 41, 0, 6]
      r: [49, 59, 0, 0, 7]
  count:
    type: categorical
    parents: [y]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    ordered: true
    counts:
      p: [50, 60, 42, 0, 0]
      q: [0, 24, 24, 31, 0]
      r: [0, 0, 34, 30, 39]
  flag:
    type: categorical
    parents: [y]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    counts:
      p: [130, 34]
      q: [46, 44]
      r: [19, 87]
  size:
    type: binned
    parents: [y]
    edges: [0.385, 0.695, 1.455]
    states: [<=0.385, '(0.385, 0.695]', '(0.695, 1.455]', '>1.455']
    counts:
      p: [140, 14, 6, 0]
      q: [4, 16, 53, 10]
      r: [0, 0, 15, 85]
  height:
    type: gaussian
    parents: [y]
    normal:
      p: {mean: 169.86428571428573, sd: 4.099466947262862, count: 168}
      q: {mean: 175.32380952380953, sd: 4.362846903866323, count: 84}
      r: {mean: 180.13333333333333, sd: 3.887358429004915, count: 105}
  note:
    type: text
    parents: [y]
    split: words
    states: [blue, cyan, gold, green, grey, pink, red, teal]
    states_from: data
    counts:
      p: [184, 214, 0, 228, 0, 0, 224, 0]
      q: [103, 110, 0, 0, 111, 101, 0, 0]
      r: [0, 0, 114, 0, 121, 152, 0, 138]
