format: 2
label: y
estimator: k2
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q, r]
    strength: 10
    probabilities: {p: 0.2, q: 0.3, r: 0.5}
    counts: [90, 95, 115]
  flag:
    type: categorical
    parents: [y]
    states: ['true', 'false']
    strength: 5
    noisy_or:
      y: {q: 0.4, r: 0.7}
    leak: 0.1
    counts:
      p: [17, 65]
      q: [44, 46]
      r: [87, 19]
  colour:
    type: categorical
    parents: [y]
    states: [blue, cyan, green, red]
    states_from: data
    counts:
      p: [0, 0, 39, 38]
      q: [48, 0, 41, 0]
      r: [49, 59, 0, 0]
  count:
    type: categorical
    parents: [y]
    states: ['true', 'false']
    strength: 4
    rules:
    - {if: {y: r}, then: {'true': 0.7, 'false': 0.3}}
    - {else: {'true': 0.2, 'false': 0.8}}
    counts:
      p: [0, 76]
      q: [31, 48]
      r: [69, 34]
