format: 2
label: y
estimator: hierarchical
selection:
  chosen: counted tables, no links between features, up to 5 bins
  reason: It did best on held-out training rows, whole and with cells hidden. A gap is the state (missing) in size, where gaps tell about y.
  candidates:
    counted tables, no links between features, up to 5 bins: {log_loss: 0.2693}
    counted tables, no links between features, up to 32 bins: {log_loss: 0.287}
    tuned tables, no links between features, up to 32 bins: {log_loss: 0.2797}
    counted tables, no links between features, up to 12 bins: {log_loss: 0.2794}
    tuned tables, no links between features, up to 12 bins: {log_loss: 0.2804}
    counted tables, no links between features, up to 8 bins: {log_loss: 0.2788}
    tuned tables, no links between features, up to 8 bins: {log_loss: 0.2789}
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [1]
    counts: [90, 95, 115]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red]
    states_from: data
    estimator:
      name: hierarchical
      strengths: [32, 0.25]
    counts:
      p: [0, 0, 39, 38]
      q: [48, 0, 41, 0]
      r: [49, 59, 0, 0]
  count:
    type: categorical
    parents: [y]
    states: ['0', '1', '2', '3', '4']
    states_from: data
    dtype: integer
    ordered: true
    estimator:
      name: hierarchical
      strengths: [32, 0.25]
    counts:
      p: [25, 30, 21, 0, 0]
      q: [0, 24, 24, 31, 0]
      r: [0, 0, 34, 30, 39]
  flag:
    type: categorical
    parents: [y]
    states: ['false', 'true']
    states_from: data
    dtype: boolean
    estimator:
      name: hierarchical
      strengths: [1024, 4]
    counts:
      p: [65, 17]
      q: [46, 44]
      r: [19, 87]
  size:
    type: binned
    parents: [y]
    edges: [0.405, 1.055, 1.64, 1.99]
    states: [<=0.405, '(0.405, 1.055]', '(1.055, 1.64]', '(1.64, 1.99]', '>1.99', (missing)]
    missing: state
    estimator:
      name: hierarchical
      strengths: [128, 4]
    counts:
      p: [34, 3, 1, 0, 0, 52]
      q: [5, 46, 27, 4, 1, 12]
      r: [0, 1, 25, 36, 38, 15]
