format: 1
name: Burglary alarm
description: Pearl's alarm network (1988), with the numbers from Russell and Norvig. It has no label.
nodes:
  Burglary:
    type: categorical
    parents: []
    states: ['yes', 'no']
    probabilities: {'yes': 0.001, 'no': 0.999}
  Earthquake:
    type: categorical
    parents: []
    states: ['yes', 'no']
    probabilities: {'yes': 0.002, 'no': 0.998}
  Alarm:
    type: categorical
    parents: [Burglary, Earthquake]
    states: ['yes', 'no']
    probabilities:
      'yes':
        'yes': {'yes': 0.95, 'no': 0.05}
        'no': {'yes': 0.94, 'no': 0.06}
      'no':
        'yes': {'yes': 0.29, 'no': 0.71}
        'no': {'yes': 0.001, 'no': 0.999}
  JohnCalls:
    type: categorical
    parents: [Alarm]
    states: ['yes', 'no']
    probabilities:
      'yes': {'yes': 0.9, 'no': 0.1}
      'no': {'yes': 0.05, 'no': 0.95}
  MaryCalls:
    type: categorical
    parents: [Alarm]
    states: ['yes', 'no']
    probabilities:
      'yes': {'yes': 0.7, 'no': 0.3}
      'no': {'yes': 0.01, 'no': 0.99}
checks:
- given: {JohnCalls: 'yes', MaryCalls: 'yes'}
  target: Burglary
  joint: {'yes': 0.00059224, 'no': 0.0014919}
  posterior: {'yes': 0.284, 'no': 0.716}
  map: 'no'
  ml: 'yes'
- given: {Alarm: 'yes', Earthquake: 'yes'}
  target: Burglary
  posterior: {'yes': 95/29066, 'no': 28971/29066}
