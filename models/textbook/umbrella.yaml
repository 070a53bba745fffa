name: The umbrella
description: >-
  From Poole and Mackworth (Artificial Intelligence: Foundations of Computational Agents, 2010, chapter 9), but here
  the forecast has not been heard yet. What is it worth before you choose whether to take an umbrella?
nodes:
  Weather: {states: [rain, dry], probabilities: 0.3}
  Forecast:
    states: [sunny, cloudy, rainy]
    parents: [Weather]
    probabilities: {rain: [0.15, 0.25, 0.6], dry: [0.7, 0.2, 0.1]}
  Umbrella: {decision: [take, leave]}
utilities:
  Comfort: {parents: [Weather, Umbrella], values: {rain: {take: 70, leave: 0}, dry: {take: 20, leave: 100}}}
checks:
  # Take: 0.3 × 70 + 0.7 × 20. Leave: 0.7 × 100.
  - {action: leave, expected_utilities: {take: 35, leave: 70}}
  # With the forecast, take it only if rainy: 0.49 × 100 + 0.14 × 100 + (0.18 × 70 + 0.07 × 20) = 77.
  # With the weather itself: 0.3 × 70 + 0.7 × 100 = 91.
  - {saving: {Forecast: 7, Weather: 21}}
  # (0.18 × 70 + 0.07 × 20) / 0.25
  - {given: {Forecast: rainy}, action: take, expected_utility: 56}
