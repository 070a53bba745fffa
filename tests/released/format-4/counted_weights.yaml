format: 4
label: y
estimator: default
weight: {column: n, counts: true}
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q]
    states_from: data
    counts: [30, 70]
  x:
    type: categorical
    parents: [y]
    states: [a, b]
    states_from: data
    counts:
      p: [21, 9]
      q: [35, 35]
columns: [y, x, n]
