format: 1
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
      strengths: [1024]
    counts: [43, 52, 55]
  colour:
    type: categorical
    parents: [y, size, flag]
    states: [blue, cyan, green, red]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [32, 0.25, 1024, 64]
    counts:
      p:
        <=0.415:
          'false': [0, 0, 8, 7]
          'true': [0, 0, 2, 2]
        (0.415, 1.015]:
          'false': [0, 0, 3, 2]
          'true': [0, 0, 1, 1]
        (1.015, 1.72]:
          'false': [0, 0, 0, 1]
      q:
        <=0.415:
          'false': [0, 0, 1, 0]
        (0.415, 1.015]:
          'false': [8, 0, 2, 0]
          'true': [2, 0, 6, 0]
        (1.015, 1.72]:
          'false': [3, 0, 1, 0]
          'true': [6, 0, 3, 0]
        '>1.72':
          'false': [1, 0, 0, 0]
      r:
        (1.015, 1.72]:
          'false': [3, 1, 0, 0]
          'true': [2, 6, 0, 0]
        '>1.72':
          'false': [3, 4, 0, 0]
          'true': [9, 13, 0, 0]
  flag:
    type: categorical
    parents: [y, size]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    estimator:
      name: hierarchical
      strengths: [1024, 8, 1024]
    counts:
      p:
        <=0.415: [18, 5]
        (0.415, 1.015]: [5, 2]
        (1.015, 1.72]: [1, 0]
      q:
        <=0.415: [1, 0]
        (0.415, 1.015]: [11, 10]
        (1.015, 1.72]: [4, 9]
        '>1.72': [1, 0]
      r:
        (1.015, 1.72]: [5, 9]
        '>1.72': [7, 23]
  size:
    type: binned
    parents: [y]
    edges: [0.415, 1.015, 1.72]
    states: [<=0.415, '(0.415, 1.015]', '(1.015, 1.72]', '>1.72']
    estimator:
      name: hierarchical
      strengths: [1024, 2]
    counts:
      p: [27, 7, 1, 0]
      q: [1, 25, 16, 1]
      r: [0, 0, 17, 33]
