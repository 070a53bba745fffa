format: 1
name: Golf
description: Every kind of numeric node beside categorical ones. The tables come from Quinlan's 14 days of weather, with the rounded means and standard deviations of Witten and Frank's Data Mining.
label: play
nodes:
  play:
    type: categorical
    parents: []
    states: ['yes', 'no']
    probabilities: {'yes': 9/14, 'no': 5/14}
  outlook:
    type: categorical
    parents: [play]
    states: [sunny, overcast, rain]
    probabilities:
      'yes': {sunny: 2/9, overcast: 4/9, rain: 1/3}
      'no': {sunny: 0.6, overcast: 0, rain: 0.4}
  temperature:
    type: gaussian
    parents: [play]
    normal:
      'yes': {mean: 73, sd: 6.2}
      'no': {mean: 74.6, sd: 7.9}
  humidity:
    type: binned
    parents: [play]
    edges: [80]
    states: [normal, high]
    probabilities:
      'yes': {normal: 2/3, high: 1/3}
      'no': {normal: 0.2, high: 0.8}
  windy:
    type: categorical
    parents: [play]
    states: ['true', 'false']
    dtype: boolean
    probabilities:
      'yes': {'true': 1/3, 'false': 2/3}
      'no': {'true': 0.6, 'false': 0.4}
checks:
- given: {outlook: sunny, temperature: '66', humidity: '90', windy: 'true'}
  joint: {'yes': 0.000540, 'no': 0.00287}
  posterior: {'yes': 0.158, 'no': 0.842}
  map: 'no'
