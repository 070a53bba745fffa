name: Burglary alarm
description: Pearl's alarm network (1988), with the numbers from Russell and Norvig. It has no label.
nodes:
  Burglary:
    probabilities: {yes: 0.001, no: 0.999}
  Earthquake:
    probabilities: {yes: 0.002, no: 0.998}
  Alarm:
    parents: [Burglary, Earthquake]
    states: [yes, no]
    probabilities:
      yes: {yes: [0.95, 0.05], no: [0.94, 0.06]}
      no:  {yes: [0.29, 0.71], no: [0.001, 0.999]}
  JohnCalls:
    parents: [Alarm]
    probabilities:
      yes: {yes: 0.9, no: 0.1}
      no:  {yes: 0.05, no: 0.95}
  MaryCalls:
    parents: [Alarm]
    probabilities:
      yes: {yes: 0.7, no: 0.3}
      no:  {yes: 0.01, no: 0.99}
checks:
  - target: Burglary
    given: {JohnCalls: yes, MaryCalls: yes}
    joint: {yes: 0.00059224, no: 0.0014919}
    posterior: {yes: 0.284, no: 0.716}
    map: no
    ml: yes
  # An earthquake explains the alarm away: 0.001 × 0.95 against 0.999 × 0.29.
  - target: Burglary
    given: {Alarm: yes, Earthquake: yes}
    posterior: {yes: 95/29066, no: 28971/29066}
