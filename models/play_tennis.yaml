name: Play tennis
description: Quinlan's 14 days (1986), as worked in chapter 6 of Mitchell's Machine Learning.
label: play
data: data/play_tennis.csv
estimator: mle
nodes:
  play: {states: [yes, no]}
  outlook: {states: [sunny, overcast, rain]}
  temperature: {states: [hot, mild, cool]}
  humidity:
  wind:
checks:
  # yes: 9/14 × 2/9 × 3/9 × 3/9 × 3/9    no: 5/14 × 3/5 × 1/5 × 4/5 × 3/5
  - given: {outlook: sunny, temperature: cool, humidity: high, wind: strong}
    joint: {yes: 1/189, no: 18/875}
    posterior: {yes: 125/611, no: 486/611}
    map: no
    ml: no
  # No overcast day went without play, and maximum likelihood takes that for certainty.
  - given: {outlook: overcast}
    posterior: {yes: 1/1, no: 0/1}
