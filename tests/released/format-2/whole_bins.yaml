format: 2
label: late
estimator: k2
nodes:
  late:
    type: categorical
    parents: []
    states: ['no', 'yes']
    states_from: data
    counts: [4, 4]
  stops:
    type: binned
    parents: [late]
    edges: [0.5, 1.5, 4.5]
    whole: true
    states: [<=0.5, '(0.5, 1.5]', '(1.5, 4.5]', '>4.5']
    counts:
      'no': [1, 2, 1, 0]
      'yes': [0, 0, 2, 2]
