name: Golf
description: >-
  Every kind of numeric node beside categorical ones. The tables come from Quinlan's 14 days of weather,
  with the rounded means and standard deviations of Witten and Frank's Data Mining.
label: play
nodes:
  play:
    probabilities: {yes: 9/14, no: 5/14}
  outlook:
    probabilities:
      yes: {sunny: 2/9, overcast: 4/9, rain: 3/9}
      no:  {sunny: 3/5, overcast: 0, rain: 2/5}
  temperature:
    normal:
      yes: {mean: 73, sd: 6.2}
      no:  {mean: 74.6, sd: 7.9}
  humidity:
    edges: [80]                     # up to 80, and above it
    states: [normal, high]
    probabilities:
      yes: [6/9, 3/9]
      no:  [1/5, 4/5]
  windy:
    dtype: boolean
    probabilities:
      yes: {true: 3/9, false: 6/9}
      no:  {true: 3/5, false: 2/5}
checks:
  # The densities at 66 are 0.03402 and 0.02792.
  # yes: 9/14 × 2/9 × 0.03402 × 3/9 × 3/9    no: 5/14 × 3/5 × 0.02792 × 4/5 × 3/5
  - given: {outlook: sunny, temperature: 66, humidity: 90, windy: true}
    joint: {yes: 0.000540, no: 0.00287}
    posterior: {yes: 0.158, no: 0.842}
    map: no
