format: 4
nodes:
  Battery:
    type: categorical
    parents: []
    states: [flat, weak, good]
    fault: [flat, weak]
    probabilities: {flat: 0.1, weak: 0.2, good: 0.7}
  Test:
    type: categorical
    parents: []
    decision: ['yes', 'no']
  Volts:
    type: categorical
    parents: [Test, Battery]
    states: [low, normal, unread]
    probabilities:
      'yes':
        flat: {low: 1, normal: 0, unread: 0}
        weak: {low: 0.7, normal: 0.3, unread: 0}
        good: {low: 0.05, normal: 0.95, unread: 0}
      'no':
        flat: {low: 0, normal: 0, unread: 1}
        weak: {low: 0, normal: 0, unread: 1}
        good: {low: 0, normal: 0, unread: 1}
  Lights:
    type: categorical
    cost: 1
    parents: [Battery]
    states: [dim, bright]
    probabilities:
      flat: {dim: 0.99, bright: 0.01}
      weak: {dim: 0.6, bright: 0.4}
      good: {dim: 0.02, bright: 0.98}
  Replace:
    type: categorical
    parents: [Volts]
    decision: ['yes', 'no']
utilities:
  Fee:
    description: The test's price
    parents: [Test]
    values: {'yes': -5, 'no': 0}
  Trouble:
    parents: [Replace, Battery]
    values:
      'yes': {flat: -100, weak: -100, good: -100}
      'no': {flat: -400, weak: -150, good: 0}
checks:
- given: {Test: 'no'}
  action: 'no'
  expected_utility: -70
