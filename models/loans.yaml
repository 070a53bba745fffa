name: Made-up loans
description: Draws the tables for the examples of a scorecard. The numbers describe no real lender.
label: outcome
nodes:
  outcome: {probabilities: {bad: 0.06, good: rest}}
  debt_ratio: {unit: "%", normal: {bad: {mean: 42, sd: 9}, good: {mean: 33, sd: 8}}}
  age: {unit: years, normal: {bad: {mean: 40, sd: 6}, good: {mean: 43, sd: 7}}}
  late_payments:
    states: [0, 1, 2, 3]
    probabilities: {bad: [0.5, 0.25, 0.15, 0.1], good: [0.82, 0.12, 0.04, 0.02]}
  home:
    states: [owns, mortgage, rents]
    probabilities: {bad: [0.1, 0.35, 0.55], good: [0.25, 0.45, 0.3]}
  purpose:
    states: [car, house, business, boat]
    probabilities: {bad: [0.35, 0.3, 0.34, 0.01], good: [0.42, 0.39, 0.186, 0.004]}
  branch:
    states: [north, south, east]
    parents: [home]
    probabilities: {owns: [0.5, 0.3, 0.2], mortgage: [0.3, 0.4, 0.3], rents: [0.2, 0.3, 0.5]}
checks:
  # 0.06 × 0.55 / (0.06 × 0.55 + 0.94 × 0.3)
  - {given: {home: rents}, posterior: {bad: 11/105}}
