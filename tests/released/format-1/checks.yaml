format: 1
name: Flu or cold
description: A diagnostic model for teaching. Its numbers are made up, and are no medical advice.
label: Illness
nodes:
  Illness:
    type: categorical
    parents: []
    states: [none, cold, flu]
    probabilities: {none: 0.7, cold: 0.2, flu: 0.1}
  Fever:
    type: categorical
    parents: [Illness]
    states: [high, mild, 'no']
    probabilities:
      none: {high: 0.01, mild: 0.04, 'no': 0.95}
      cold: {high: 0.05, mild: 0.35, 'no': 0.6}
      flu: {high: 0.7, mild: 0.2, 'no': 0.1}
  Cough:
    type: categorical
    parents: [Illness]
    states: ['yes', 'no']
    probabilities:
      none: {'yes': 0.1, 'no': 0.9}
      cold: {'yes': 0.7, 'no': 0.3}
      flu: {'yes': 0.8, 'no': 0.2}
  Sneezing:
    type: categorical
    parents: [Illness]
    states: ['yes', 'no']
    probabilities:
      none: {'yes': 0.1, 'no': 0.9}
      cold: {'yes': 0.9, 'no': 0.1}
      flu: {'yes': 0.3, 'no': 0.7}
  Aches:
    type: categorical
    parents: [Illness, Fever]
    states: ['yes', 'no']
    probabilities:
      none:
        high: {'yes': 0.5, 'no': 0.5}
        mild: {'yes': 0.2, 'no': 0.8}
        'no': {'yes': 0.05, 'no': 0.95}
      cold:
        high: {'yes': 0.6, 'no': 0.4}
        mild: {'yes': 0.3, 'no': 0.7}
        'no': {'yes': 0.2, 'no': 0.8}
      flu:
        high: {'yes': 0.9, 'no': 0.1}
        mild: {'yes': 0.8, 'no': 0.2}
        'no': {'yes': 0.6, 'no': 0.4}
costs:
  carry on: {none: 0, cold: 2, flu: 20}
  rest: {none: 3, cold: 1, flu: 10}
  see a doctor: {none: 6, cold: 5, flu: 2}
checks:
- given: {Fever: high, Cough: 'yes'}
  joint: {none: 0.0007, cold: 0.007, flu: 0.056}
  posterior: {none: 1/91, cold: 10/91, flu: 80/91}
  map: flu
- given: {Aches: 'yes'}
  joint: {none: 0.04235, cold: 0.051, flu: 0.085}
  ml: flu
