format: 1
label: y
estimator: mle
weight: w
read:
  missing: ['-']
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    counts: [49.5, 61.5, 64]
  colour:
    type: categorical
    parents: [y]
    states: [red, green, blue, cyan, never]
    estimator: {name: laplace, alpha: 0.5}
    counts:
      p: [19.5, 26.5, 0, 0, 0]
      q: [0, 27, 31, 0, 0]
      r: [0, 0, 30.5, 27.5, 0]
  count:
    type: categorical
    parents: [y]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    estimator:
      name: hierarchical
      strengths: [32, 0.25]
    counts:
      p: [14, 16.5, 11, 0, 0]
      q: [0, 20, 12.5, 25, 0]
      r: [0, 0, 20, 16, 21.5]
  flag:
    type: categorical
    parents: [y]
    states: ['false', 'true']
    strength: 6
    probabilities:
      p: {'false': 1/3, 'true': 2/3}
      q: {'false': 1/3, 'true': 2/3}
      r: {'false': 1/3, 'true': 2/3}
    counts:
      p: [30.5, 13]
      q: [27.5, 28]
      r: [17.5, 39]
  size:
    type: binned
    parents: [y]
    edges: [0.67, 1.54]
    states: [<=0.67, '(0.67, 1.54]', '>1.54']
    estimator: k2
    counts:
      p: [35.5, 3, 0]
      q: [13.5, 32.5, 6]
      r: [0, 14.5, 43.5]
  height:
    type: binned
    parents: [y]
    edges: [170, 177.5]
    states: [<=170, '(170, 177.5]', '>177.5']
    estimator: {name: bdeu, equivalent_sample_size: 10}
    counts:
      p: [17, 19, 0]
      q: [8, 35.5, 11.5]
      r: [0, 13, 41.5]
