format: 1
label: y
estimator: hierarchical
selection:
  chosen: kdb, k=1 by mistakes, up to 12 bins
  reason: It is the simplest whose log loss on held-out training rows ties with the lowest, that of kdb, k=2 by information, up to 8 bins.
  candidates:
    naive_bayes, up to 5 bins: {log_loss: 0.5885}
    naive_bayes, up to 16 bins: {log_loss: 0.6072}
    naive_bayes, up to 16 bins, tuned: {log_loss: 0.5993}
    kdb, k=1 by information, up to 24 bins: {log_loss: 0.2636}
    kdb, k=1 by information, up to 24 bins, tuned: {log_loss: 0.2661}
    kdb, k=1 by mistakes, up to 12 bins: {log_loss: 0.2561}
    kdb, k=1 by mistakes, up to 12 bins, tuned: {log_loss: 0.2618}
    kdb, k=2 by information, up to 8 bins: {log_loss: 0.256}
    kdb, k=2 by information, up to 8 bins, tuned: {log_loss: 0.2615}
nodes:
  y:
    type: categorical
    parents: []
    states: [even, odd]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [1024]
    counts: [153, 147]
  a:
    type: categorical
    parents: [y, e]
    states: ['0', '1']
    states_from: data
    dtype: integer
    estimator:
      name: hierarchical
      strengths: [256, 64, 1024]
    counts:
      even:
        <=-1.15: [3, 13]
        (-1.15, -0.85]: [8, 11]
        (-0.85, -0.55]: [8, 6]
        (-0.55, -0.25]: [8, 9]
        (-0.25, -0.05]: [7, 4]
        (-0.05, 0.25]: [2, 10]
        (0.25, 0.45]: [5, 12]
        (0.45, 0.65]: [5, 5]
        (0.65, 0.85]: [4, 10]
        (0.85, 1.25]: [4, 7]
        (1.25, 1.75]: [3, 2]
        '>1.75': [4, 3]
      odd:
        <=-1.15: [1, 2]
        (-1.15, -0.85]: [0, 1]
        (-0.85, -0.55]: [2, 5]
        (-0.55, -0.25]: [1, 3]
        (-0.25, -0.05]: [4, 4]
        (-0.05, 0.25]: [4, 7]
        (0.25, 0.45]: [4, 5]
        (0.45, 0.65]: [6, 2]
        (0.65, 0.85]: [9, 8]
        (0.85, 1.25]: [14, 11]
        (1.25, 1.75]: [15, 13]
        '>1.75': [16, 10]
  b:
    type: categorical
    parents: [y, a]
    states: ['0', '1']
    states_from: data
    dtype: integer
    estimator:
      name: hierarchical
      strengths: [64, 512, 2]
    counts:
      even:
        '0': [53, 8]
        '1': [8, 84]
      odd:
        '0': [3, 73]
        '1': [65, 6]
  c:
    type: categorical
    parents: [y]
    states: ['0', '1']
    states_from: data
    dtype: integer
    estimator:
      name: hierarchical
      strengths: [1024, 1024]
    counts:
      even: [83, 70]
      odd: [74, 73]
  d:
    type: categorical
    parents: [y, b]
    states: ['0', '1']
    states_from: data
    dtype: integer
    estimator:
      name: hierarchical
      strengths: [1024, 1024, 512]
    counts:
      even:
        '0': [31, 30]
        '1': [45, 47]
      odd:
        '0': [26, 42]
        '1': [43, 36]
  e:
    type: binned
    parents: [y]
    edges: [-1.15, -0.85, -0.55, -0.25, -0.05, 0.25, 0.45, 0.65, 0.85, 1.25, 1.75]
    states: [<=-1.15, '(-1.15, -0.85]', '(-0.85, -0.55]', '(-0.55, -0.25]', '(-0.25, -0.05]', '(-0.05, 0.25]', '(0.25, 0.45]', '(0.45, 0.65]', '(0.65, 0.85]', '(0.85, 1.25]', '(1.25, 1.75]', '>1.75']
    estimator:
      name: hierarchical
      strengths: [512, 32]
    counts:
      even: [16, 19, 14, 17, 11, 12, 17, 10, 14, 11, 5, 7]
      odd: [3, 1, 7, 4, 8, 11, 9, 8, 17, 25, 28, 26]
