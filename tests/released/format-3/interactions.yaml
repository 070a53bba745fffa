format: 3
label: y
estimator: hierarchical
discriminative: true
selection:
  chosen: tuned tables with interactions
  reason: It did best on held-out training rows, whole and with cells hidden.
  candidates:
    a scorecard: {log_loss: 0.6961}
    tuned tables with interactions: {log_loss: 0.3753}
nodes:
  y:
    type: categorical
    parents: []
    states: [other, same]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [1]
    counts: [302, 298]
    terms:
      bias: [0, -0.001]
  a:
    type: categorical
    parents: [y]
    states: [p, q]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [1024, 256]
    counts:
      other: [138, 164]
      same: [160, 138]
    terms:
      weights:
        same: [0.214, -0.225]
      offsets: [-0.8, -0.567]
  b:
    type: categorical
    parents: [y, a]
    states: [r, s]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [256, 1024, 2]
    counts:
      other:
        p: [18, 120]
        q: [151, 13]
      same:
        p: [141, 19]
        q: [12, 126]
    terms:
      weights:
        same: [-0.042, 0.049]
      offsets:
        p: [-1.937, -0.105]
        q: [-0.122, -2.56]
      interactions:
        same:
          p: [1.828, -2.081]
          q: [-2.155, 2.461]
  c:
    type: categorical
    parents: [y, a]
    states: ['0', '1', '2']
    states_from: data
    dtype: integer
    ordered: true
    estimator:
      name: hierarchical
      strengths: [1024, 1024, 1024]
    counts:
      other:
        p: [45, 46, 47]
        q: [51, 59, 54]
      same:
        p: [62, 60, 38]
        q: [49, 42, 47]
    terms:
      weights:
        same: [0.09, -0.006, -0.094]
      offsets:
        p: [-1.086, -1.058, -1.117]
        q: [-1.187, -1.029, -1.055]
      interactions:
        same:
          p: [0.039, 0.043, -0.1]
          q: [0.104, -0.078, -0.015]
