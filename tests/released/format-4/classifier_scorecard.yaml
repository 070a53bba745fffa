format: 4
label: y
estimator: default
discriminative: true
left_out: {colour: 'no gain beyond chance, beside the other features', flag: 'no gain beyond chance, beside the other features'}
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    counts: [55, 66, 79]
    terms:
      bias: [-0.009, 1.013, 0]
  count:
    type: categorical
    parents: [y, height]
    states: ['0', '1', '2', '3', '4', (missing)]
    states_from: data
    dtype: integer
    ordered: true
    missing: state
    counts:
      p:
        <=173: [14, 14, 9, 0, 0, 3]
        (173, 177.2]: [0, 4, 0, 0, 0, 1]
        (missing): [2, 3, 5, 0, 0, 0]
      q:
        <=173: [0, 8, 4, 4, 0, 1]
        (173, 177.2]: [0, 6, 6, 11, 0, 5]
        '>177.2': [0, 2, 0, 6, 0, 5]
        (missing): [0, 3, 2, 3, 0, 0]
      r:
        <=173: [0, 0, 3, 0, 0, 1]
        (173, 177.2]: [0, 0, 4, 3, 3, 1]
        '>177.2': [0, 0, 15, 18, 19, 4]
        (missing): [0, 0, 2, 0, 4, 2]
    terms:
      weights:
        p: [1.822, 0.373, -0.472, -1.915, -2.925, 0.077]
        q: [-0.116, 0.363, -0.118, -0.071, -0.486, 0.017]
        r: [-3.054, -2.19, -0.724, 0.572, 1.988, 0.117]
      offsets:
        <=173: [-3.206, -1.385, -1.012, -1.747, -3.415, -2.711]
        (173, 177.2]: [-4.33, -2.354, -2.286, -0.963, -2.101, -1.476]
        '>177.2': [-8.04, -3.603, -0.685, -1.396, -2.604, -2.281]
        (missing): [-3.523, -1.899, -0.857, -1.446, -2.162, -2.211]
  size:
    type: binned
    parents: [y]
    edges: [0, 0.6, 1.1, 1.69]
    whole: false
    states: [<=0, '(0, 0.6]', '(0.6, 1.1]', '(1.1, 1.69]', '>1.69', (missing)]
    missing: state
    counts:
      p: [23, 19, 4, 0, 0, 9]
      q: [0, 13, 24, 23, 1, 5]
      r: [0, 0, 2, 12, 54, 11]
    terms:
      weights:
        p: [2.86, 1.626, -0.435, -1.964, -2.978, 0.063]
        q: [-1.126, -0.587, 0.362, 0.621, -0.072, 0.028]
        r: [-3.1, -2.087, -1.217, 0.051, 1.911, 0.091]
      offsets: [-3.399, -2.019, -2.027, -2.24, -2.032, -2.173]
    deciles: [-0.08, 0.21, 0.57, 0.8, 1.15, 1.42, 1.71, 2.07, 2.4]
  height:
    type: binned
    parents: [y, size]
    edges: [173, 177.2]
    whole: false
    states: [<=173, '(173, 177.2]', '>177.2', (missing)]
    missing: state
    counts:
      p:
        <=0: [16, 2, 0, 5]
        (0, 0.6]: [14, 2, 0, 3]
        (0.6, 1.1]: [3, 0, 0, 1]
        (missing): [7, 1, 0, 1]
      q:
        (0, 0.6]: [7, 2, 3, 1]
        (0.6, 1.1]: [2, 14, 5, 3]
        (1.1, 1.69]: [5, 10, 4, 4]
        '>1.69': [1, 0, 0, 0]
        (missing): [2, 2, 1, 0]
      r:
        (0.6, 1.1]: [0, 0, 2, 0]
        (1.1, 1.69]: [1, 1, 9, 1]
        '>1.69': [3, 8, 38, 5]
        (missing): [0, 2, 7, 2]
    terms:
      weights:
        p: [0.831, -0.643, -1.413, 0.094]
        q: [-0.444, 0.274, 0.317, -0.01]
        r: [-0.937, -0.142, 0.465, 0.018]
      offsets:
        <=0: [-1.043, -1.769, -4.351, -1.028]
        (0, 0.6]: [-0.945, -1.542, -3.612, -1.889]
        (0.6, 1.1]: [-0.76, -1.167, -3.68, -2.566]
        (1.1, 1.69]: [-1.628, -0.928, -1.872, -2.443]
        '>1.69': [-3.342, -2.812, -0.536, -2.731]
        (missing): [-0.776, -1.664, -1.647, -1.578]
    deciles: [168.5, 170.4, 172.2, 174.2, 175.7, 177.2, 178.6, 180.5, 182.4]
  note:
    type: text
    parents: [y]
    tempering: 0.456
    split: words
    states: [blue, cyan, gold, green, grey, pink, red, teal]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [32, 0.25]
    counts:
      p: [63, 53, 0, 46, 0, 0, 63, 0]
      q: [76, 76, 0, 0, 82, 76, 0, 0]
      r: [0, 0, 94, 0, 85, 92, 0, 104]
columns: [colour, count, flag, size, height, note, y]
