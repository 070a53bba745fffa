name: Flu or cold
description: A diagnostic model for teaching. Its numbers are made up, and are no medical advice.
label: Illness
nodes:
  Illness:
    probabilities: {none: 70%, cold: 20%, flu: 10%}
  Fever:
    states: [high, mild, no]
    probabilities:
      none: [0.01, 0.04, 0.95]
      cold: [0.05, 0.35, 0.6]
      flu:  [0.7, 0.2, 0.1]
  Cough:
    states: [yes, no]
    probabilities: {none: [0.1, 0.9], cold: [0.7, 0.3], flu: [0.8, 0.2]}
  Sneezing:
    states: [yes, no]
    probabilities: {none: [0.1, 0.9], cold: [0.9, 0.1], flu: [0.3, 0.7]}
  Aches:                            # fever brings aches too, so they are not independent given the illness
    parents: [Illness, Fever]
    states: [yes, no]
    probabilities:
      none: {high: [0.5, 0.5], mild: [0.2, 0.8], no: [0.05, 0.95]}
      cold: {high: [0.6, 0.4], mild: [0.3, 0.7], no: [0.2, 0.8]}
      flu:  {high: [0.9, 0.1], mild: [0.8, 0.2], no: [0.6, 0.4]}
costs:
  carry on: {none: 0, cold: 2, flu: 20}
  rest: {none: 3, cold: 1, flu: 10}
  see a doctor: {none: 6, cold: 5, flu: 2}
checks:
  # none: 0.7 × 0.01 × 0.1    cold: 0.2 × 0.05 × 0.7    flu: 0.1 × 0.7 × 0.8
  - given: {Fever: high, Cough: yes}
    joint: {none: 0.0007, cold: 0.007, flu: 0.056}
    posterior: {none: 1/91, cold: 10/91, flu: 80/91}
    map: flu
  # Fever is summed out. flu: 0.1 × (0.7 × 0.9 + 0.2 × 0.8 + 0.1 × 0.6)
  - given: {Aches: yes}
    joint: {none: 0.04235, cold: 0.051, flu: 0.085}
    ml: flu
