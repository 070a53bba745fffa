format: 2
label: y
estimator: hierarchical
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [512]
    counts: [90, 95, 115]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red, (missing)]
    states_from: data
    missing: state
    estimator:
      name: hierarchical
      strengths: [16, 0.25]
    counts:
      p: [0, 0, 39, 38, 13]
      q: [48, 0, 41, 0, 6]
      r: [49, 59, 0, 0, 7]
  count:
    type: categorical
    parents: [y, size, colour]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    ordered: true
    estimator:
      name: hierarchical
      strengths: [32, 0.25, 256, 64]
    counts:
      p:
        <=0.385:
          green: [7, 13, 6, 0, 0]
          red: [10, 7, 8, 0, 0]
          (missing): [0, 4, 5, 0, 0]
        (0.385, 0.695]:
          green: [1, 1, 0, 0, 0]
          red: [2, 0, 0, 0, 0]
          (missing): [1, 0, 0, 0, 0]
        (0.695, 1.455]:
          red: [1, 2, 0, 0, 0]
      q:
        <=0.385:
          blue: [0, 0, 2, 1, 0]
          green: [0, 1, 0, 0, 0]
        (0.385, 0.695]:
          blue: [0, 2, 1, 3, 0]
          green: [0, 4, 1, 2, 0]
        (0.695, 1.455]:
          blue: [0, 6, 10, 8, 0]
          green: [0, 5, 3, 9, 0]
          (missing): [0, 1, 0, 2, 0]
        '>1.455':
          blue: [0, 1, 0, 0, 0]
          green: [0, 0, 1, 3, 0]
          (missing): [0, 1, 0, 1, 0]
      r:
        (0.695, 1.455]:
          blue: [0, 0, 4, 4, 2]
          cyan: [0, 0, 2, 1, 1]
        '>1.455':
          blue: [0, 0, 6, 7, 16]
          cyan: [0, 0, 15, 13, 13]
          (missing): [0, 0, 2, 3, 2]
  flag:
    type: categorical
    parents: [y, size, count]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    estimator:
      name: hierarchical
      strengths: [64, 4, 1024, 1024]
    counts:
      p:
        <=0.385:
          '0': [13, 2]
          '1': [17, 4]
          '2': [14, 5]
        (0.385, 0.695]:
          '0': [3, 1]
        (0.695, 1.455]:
          '0': [1, 0]
          '1': [0, 2]
      q:
        <=0.385:
          '1': [0, 1]
          '2': [1, 1]
          '3': [0, 1]
        (0.385, 0.695]:
          '1': [4, 2]
          '2': [2, 0]
          '3': [2, 3]
        (0.695, 1.455]:
          '1': [6, 5]
          '2': [5, 7]
          '3': [7, 10]
        '>1.455':
          '1': [0, 2]
          '2': [1, 0]
          '3': [2, 2]
      r:
        (0.695, 1.455]:
          '2': [1, 4]
          '3': [2, 3]
          '4': [0, 3]
        '>1.455':
          '2': [4, 19]
          '3': [4, 16]
          '4': [3, 26]
  size:
    type: binned
    parents: [y, colour]
    edges: [0.385, 0.695, 1.455]
    states: [<=0.385, '(0.385, 0.695]', '(0.695, 1.455]', '>1.455']
    estimator:
      name: hierarchical
      strengths: [16, 0.25, 32]
    counts:
      p:
        green: [32, 3, 0, 0]
        red: [28, 2, 3, 0]
        (missing): [10, 2, 0, 0]
      q:
        blue: [3, 7, 28, 3]
        green: [1, 9, 22, 5]
        (missing): [0, 0, 3, 2]
      r:
        blue: [0, 0, 11, 32]
        cyan: [0, 0, 4, 46]
        (missing): [0, 0, 0, 7]
