format: 4
label: y
estimator: default
weight: w
row_weights: {mean: 181, heaviest: 597.1055000000015}
nodes:
  y:
    type: categorical
    parents: []
    states: [bad, good]
    states_from: data
    counts: [17162.1, 30944.500000000007]
  debt:
    type: binned
    parents: [y]
    edges: [26.65]
    states: [<=26.65, '>26.65']
    counts:
      bad: [439.6, 13966.499999999998]
      good: [7918.599999999999, 21279.90000000001]
    deciles: [20.6, 27, 30.2, 33, 34.4, 37, 39.3, 42.2, 46]
  grade:
    type: categorical
    parents: [y]
    states: [A, B, C, D]
    states_from: data
    counts:
      bad: [2338.1999999999994, 4082.3, 4288.500000000001, 6453.099999999999]
      good: [10732.200000000004, 6658.3, 7108.200000000001, 6445.799999999997]
columns: [row_id, debt, job, grade, bureau, call, floor, noise, y, w]
