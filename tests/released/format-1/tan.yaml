format: 1
label: y
estimator: k2
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    counts: [43, 52, 55]
  colour:
    type: categorical
    parents: [y, size]
    states: [blue, cyan, green, red]
    states_from: data
    counts:
      p:
        <=0.415: [0, 0, 12, 11]
        (0.415, 1.015]: [0, 0, 4, 3]
        (1.015, 1.72]: [0, 0, 0, 1]
      q:
        <=0.415: [0, 0, 1, 0]
        (0.415, 1.015]: [12, 0, 10, 0]
        (1.015, 1.72]: [9, 0, 7, 0]
        '>1.72': [1, 0, 0, 0]
      r:
        (1.015, 1.72]: [7, 8, 0, 0]
        '>1.72': [14, 18, 0, 0]
  flag:
    type: categorical
    parents: [y, size]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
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
    counts:
      p: [27, 7, 1, 0]
      q: [1, 25, 16, 1]
      r: [0, 0, 17, 33]
