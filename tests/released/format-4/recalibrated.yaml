format: 4
label: y
positive: bad
estimator: default
nodes:
  y:
    type: categorical
    parents: []
    states: [bad, good]
    probabilities: {bad: 0.05, good: 0.95}
  debt:
    type: binned
    parents: [y]
    edges: [36.55]
    states: [<=36.55, '>36.55', (missing)]
    missing: state
    counts:
      bad: [30, 46, 23]
      good: [130, 57, 14]
    deciles: [23, 26.8, 29.9, 31.7, 34.2, 36.3, 39.1, 42.1, 46.1]
  job:
    type: categorical
    parents: [y]
    states: [clerk, other, sales, trade]
    states_from: data
    counts:
      bad: [20, 22, 27, 30]
      good: [61, 52, 45, 43]
columns: [row_id, debt, job, grade, bureau, call, floor, noise, y]
