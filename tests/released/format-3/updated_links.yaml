format: 3
estimator: default
nodes:
  A:
    type: categorical
    parents: []
    states: ['yes', 'no']
    counts: [191, 259]
  B:
    type: categorical
    parents: []
    states: ['yes', 'no']
    counts: [169, 281]
  E:
    type: categorical
    parents: [A, B]
    states: ['yes', 'no']
    noisy_or: [A, B]
    links:
      smoothing: 1
      causes:
        A:
          'yes': [149.98095919152743, 41.01904080847258]
        B:
          'yes': [68.49079701431839, 100.50920298568161]
      leak: [33.455918202270446, 416.5440817977296]
      updated: true
