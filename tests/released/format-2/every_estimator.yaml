format: 2
label: y
estimator: mle
weight: w
read:
  missing: ['-999']
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    counts: [140.5, 138, 171.5]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red, (missing)]
    states_from: data
    missing: state
    estimator: k2
    counts:
      p: [0, 0, 58, 61.5, 21]
      q: [72.5, 0, 56, 0, 9.5]
      r: [75.5, 86, 0, 0, 10]
  count:
    type: categorical
    parents: [y]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    ordered: true
    estimator: {name: laplace, alpha: 0.5}
    counts:
      p: [36.5, 48, 34.5, 0, 0]
      q: [0, 33.5, 35, 45.5, 0]
      r: [0, 0, 54, 42.5, 56]
  flag:
    type: categorical
    parents: [y]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    estimator: {name: bdeu, equivalent_sample_size: 5}
    counts:
      p: [100.5, 28]
      q: [71.5, 59.5]
      r: [27, 131.5]
  size:
    type: binned
    parents: [y]
    edges: [0.245, 1.01, 1.74]
    states: [<=0.245, '(0.245, 1.01]', '(1.01, 1.74]', '>1.74']
    estimator:
      name: hierarchical
      strengths: [1024, 1]
    counts:
      p: [94.5, 29, 2, 0]
      q: [4, 69.5, 41.5, 5]
      r: [0, 1.5, 55.5, 94]
costs:
  go: {p: 0, q: 1, r: 2}
  stop: {p: 2, q: 1, r: 0}
