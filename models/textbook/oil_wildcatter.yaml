name: The oil wildcatter
description: >-
  Howard Raiffa's problem (Decision Analysis, 1968), with the numbers of Shenoy (Operations Research, 1992).
  Should he pay for a seismic test, and then should he drill? Amounts are in thousands of dollars.
nodes:
  Oil: {states: [dry, wet, soaking], probabilities: [0.5, 0.3, 0.2], ask: false}
  Test: {decision: [yes, no]}
  Result:
    description: The structure that the test shows
    states: [diffuse, open, closed, untested]
    parents: [Test, Oil]
    probabilities:
      yes: {dry: [0.6, 0.3, 0.1, 0], wet: [0.3, 0.4, 0.3, 0], soaking: [0.1, 0.4, 0.5, 0]}
      no: {dry: [0, 0, 0, 1], wet: [0, 0, 0, 1], soaking: [0, 0, 0, 1]}
  Drill: {decision: [yes, no], parents: [Test, Result]}
utilities:
  Fee: {parents: [Test], values: {yes: -10, no: 0}}
  Payoff:
    parents: [Drill, Oil]
    values: {yes: {dry: -70, wet: 50, soaking: 200}, no: {dry: 0, wet: 0, soaking: 0}}
checks:
  # Untested: 0.5 × -70 + 0.3 × 50 + 0.2 × 200 = 20. Tested, he drills unless the result is diffuse:
  # (0.15 + 0.05) × -70 + (0.12 + 0.09) × 50 + (0.08 + 0.1) × 200 - 10 = 22.5.
  - {action: yes, expected_utilities: {yes: 22.5, no: 20}, expected_utility: 22.5}
  # (0.05 × -70 + 0.09 × 50 + 0.1 × 200) / 0.24 - 10
  - {given: {Test: yes, Result: closed}, action: yes, expected_utilities: {yes: 77.5, no: -10}}
  # (0.3 × -70 + 0.09 × 50 + 0.02 × 200) / 0.41 - 10
  - {given: {Test: yes, Result: diffuse}, action: no, expected_utilities: {yes: -1660/41, no: -10}}
  - {given: {Test: yes, Result: closed}, target: Oil, posterior: {dry: 5/24, wet: 9/24, soaking: 10/24}}
