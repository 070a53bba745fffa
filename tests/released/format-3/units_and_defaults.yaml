format: 3
label: y
estimator: default
nodes:
  y:
    type: categorical
    parents: []
    states: [bad, good]
    states_from: data
    counts: [39, 261]
  price:
    type: binned
    unit: €
    decimal: ','
    parents: [y]
    edges: [46.505, 62.12]
    states: [<=46.505, '(46.505, 62.12]', '>62.12']
    estimator:
      name: default
      strengths: [0.25, 0.25]
    counts:
      bad: [0, 17, 22]
      good: [94, 141, 26]
  kind:
    type: categorical
    parents: [y]
    states: [boat, car, (missing)]
    states_from: data
    missing: state
    estimator:
      name: default
      strengths: [0.25, 1]
    counts:
      bad: [3, 7, 29]
      good: [118, 143, 0]
