format: 3
nodes:
  Age:
    type: binned
    unit: years
    parents: []
    edges: [2.9, 6.3, 10, 13.1]
    states: [<=2.9, '(2.9, 6.3]', '(6.3, 10]', '(10, 13.1]', '>13.1']
    probabilities: {<=2.9: 0, '(2.9, 6.3]': 0, '(6.3, 10]': 1, '(10, 13.1]': 0, '>13.1': 0}
    curve:
    - [1, 8, 2.5]
  Water:
    type: categorical
    parents: []
    states: [gritty, clean]
    probabilities: {gritty: 0.2, clean: 0.8}
  A:
    type: categorical
    parents: [Age, Water]
    states: [failed, running]
    logistic:
      intercept: -4
      Age: 0.3
      Water: {gritty: 0.9}
  B:
    type: categorical
    parents: [Age, Water]
    states: [failed, running]
    logistic:
      intercept: -4
      Age: 0.3
      Water: {gritty: 0.9}
  C:
    type: categorical
    parents: [Age, Water]
    states: [failed, running]
    logistic:
      intercept: -4
      Age: 0.3
      Water: {gritty: 0.9}
  Outage:
    type: categorical
    parents: [A, B, C]
    states: ['yes', 'no']
    at_least:
      count: 2
      of: {A: failed, B: failed, C: failed}
  Wear:
    type: binned
    parents: [Age]
    edges: [2.1, 5, 7.9]
    bins: 4
    states: [<=2.1, '(2.1, 5]', '(5, 7.9]', '>7.9']
    normal:
      mean: {intercept: 1, Age: 0.5}
      sd: 1
    curve:
    - [0.020675162866070046, 1.9891357048994776, 1]
    - [0.22757706758750046, 3.5346018010292077, 1]
    - [0.5398923709630328, 5.0622840690020885, 1]
    - [0.19118023571732665, 6.5684902268160466, 1]
    - [0.020675162866070046, 8.010864295100522, 1]
  Overhaul:
    type: categorical
    parents: [Age]
    states: [due, later]
    rules:
    - {if: {Age: '>10'}, then: due}
    - {else: later}
