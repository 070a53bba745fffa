format: 3
nodes:
  Age:
    type: binned
    unit: years
    parents: []
    edges: [2.9, 6.3, 10, 13.1]
    bins: 5
    states: [<=2.9, '(2.9, 6.3]', '(6.3, 10]', '(10, 13.1]', '>13.1']
    normal: {mean: 8, sd: 2.5}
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
  Overhaul:
    type: categorical
    parents: [Age]
    states: [due, later]
    rules:
    - {if: {Age: '>10'}, then: due}
    - {else: later}
