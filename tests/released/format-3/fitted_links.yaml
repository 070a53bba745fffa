format: 3
estimator: default
nodes:
  A:
    type: categorical
    parents: []
    states: ['yes', 'no']
    counts: [169, 231]
  B:
    type: categorical
    parents: []
    states: ['yes', 'no']
    counts: [151, 249]
  E:
    type: categorical
    parents: [A, B]
    states: ['yes', 'no']
    noisy_or: [A, B]
    links:
      smoothing: 1
      causes:
        A:
          'yes': [132.0118563052875, 36.988143694712505]
        B:
          'yes': [60.76146360988085, 90.23853639011915]
      leak: [29.860974203198, 370.139025796802]
