name: Pumping station
description: Three pumps of one age, of which any two carry the load. The numbers are made up for the example.
nodes:
  Age:
    description: Since the last overhaul
    type: binned
    unit: years
    normal: {mean: 8, sd: 2.5}
    bins: 16
  Water: {states: [gritty, clean], probabilities: 0.2}
  PumpA: &pump
    states: [failed, running]
    fault: failed
    cost: 2  # of opening it up to look
    logistic: {intercept: -5, Age: 0.3, Water: {gritty: 0.9}}
  PumpB: *pump
  PumpC: *pump
  Outage:
    description: Two pumps out of three have failed
    states: [yes, no]
    at_least: {count: 2, of: {PumpA: failed, PumpB: failed, PumpC: failed}}
  Pressure:
    description: At the outlet
    cost: 1  # of fitting a true gauge
    type: binned
    unit: bar
    normal: {mean: {intercept: 6, PumpA: {failed: -1.2}, PumpB: {failed: -1.2}, PumpC: {failed: -1.2}}, sd: 0.3}
    bins: 24
  Sensor: {states: [faulty, sound], fault: faulty, probabilities: 0.02}
  Reading:
    description: What the pressure sensor shows
    type: binned
    unit: bar
    parents: [Sensor, Pressure]
    normal:
      faulty: {mean: 4, sd: 1.5}
      sound: {mean: {Pressure: 1}, sd: 0.2}
    bins: 24
  Overhaul:
    description: Whether the maintenance plan calls for one
    states: [due, not due]
    rules:
      - {if: {Age: ">10"}, then: due}
      - {if: {Outage: yes}, then: due}
      - {else: not due}
checks:
  # Ten years is 0.8 standard deviations above the mean, and 1 - Φ(0.8) = 0.211855.
  - {given: {Age: ">10"}, probability: 0.211855}
  - {given: {PumpA: failed, PumpB: running, PumpC: failed}, target: Outage, posterior: {yes: 1/1}}
  - {given: {Age: ">10"}, target: Overhaul, posterior: {due: 1/1}}
