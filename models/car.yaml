name: The car will not start
description: Eight faults and their signs. The numbers are made up for teaching, and are no advice on repairs.
label: Battery
nodes:
  # What is known beforehand
  BatteryAge: {description: Years since it was fitted, unit: years, edges: [2, 5], states: [new, used, old],
               parents: [], probabilities: [0.35, 0.45, rest]}
  Weather: {parents: [], probabilities: {freezing: 0.1, damp: 0.3, dry: rest}}
  LightsLeftOn: {states: [yes, no], parents: [], probabilities: 0.02}

  # The faults, none of which can be seen directly
  Alternator: {states: [broken, sound], fault: broken, parents: [], probabilities: 0.005, ask: false}
  FanBelt: {states: [slipping, tight], fault: slipping, parents: [], probabilities: 0.01, ask: false}
  Starter: {states: [broken, sound], fault: broken, parents: [], probabilities: 0.004, ask: false}
  Tank: {states: [empty, fuelled], fault: empty, parents: [], probabilities: 0.01, ask: false}
  FuelPump: {states: [broken, sound], fault: broken, parents: [], probabilities: 0.003, ask: false}
  FuelLine: {states: [blocked, clear], fault: blocked, noisy_or: {Weather: {freezing: 0.02}}, leak: 0.002, ask: false}
  Plugs: {states: [fouled, clean], fault: fouled, noisy_or: {Weather: {damp: 0.02}}, leak: 0.01, ask: false}
  Battery:
    states: [flat, weak, good]
    fault: [flat, weak]
    ask: false
    noisy_max:
      BatteryAge: {used: {flat: 0.005, weak: 0.03}, old: {flat: 0.04, weak: 0.2}}
      LightsLeftOn: {yes: {flat: 0.7, weak: 0.25}}
      Charging: {no: {flat: 0.5, weak: 0.4}}
      Weather: {freezing: {flat: 0.01, weak: 0.15}}
    leak: {flat: 0.001, weak: 0.005}

  # How a fault works its way through
  Charging:
    states: [yes, no]
    ask: false
    rules:
      - {if: {Alternator: broken}, then: no}
      - {if: {FanBelt: slipping}, then: {yes: 0.4, no: rest}}
      - {else: yes}
  NoFuel:
    description: No fuel reaches the engine
    states: [yes, no]
    ask: false
    noisy_or: {Tank: {empty: 1}, FuelPump: {broken: 0.95}, FuelLine: {blocked: 0.8}}
  NoSpark:
    states: [yes, no]
    cost: 15
    noisy_or: {Plugs: {fouled: 0.7}, Battery: {flat: 0.9, weak: 0.05}}

  # What can be seen, heard or measured
  Cranking:
    description: What the engine does when the key is turned
    states: [silent, slow, normal]
    noisy_max:
      Battery: {flat: {silent: 0.9, slow: 0.1}, weak: {silent: 0.05, slow: 0.7}}
      Starter: {broken: {silent: 0.85, slow: 0.1}}
  Starts:
    states: [yes, no]
    rules:
      - {if: {Cranking: silent}, then: no}
      - {if: {NoFuel: yes}, then: no}
      - {if: {NoSpark: yes}, then: no}
      - {if: {Cranking: slow}, then: {yes: 0.6, no: rest}}
      - {else: {yes: 0.999, no: rest}}
  Headlights:
    states: [dark, dim, bright]
    noisy_max: {Battery: {flat: {dark: 0.8, dim: 0.2}, weak: {dim: 0.6}}}
    leak: {dark: 0.005}
  Radio: {states: [dead, plays], noisy_or: {Battery: {flat: 0.7}}, leak: 0.02}
  FuelGauge:
    states: [empty, some]
    noisy_or: {Tank: {empty: 0.97}, Battery: {flat: 0.8}}
    leak: 0.01
  ChargeLamp:
    description: The warning lamp was lit on the last drive
    states: [lit, unlit]
    parents: [Charging]
    probabilities: {yes: 0.005, no: 0.8}
  Squeal: {description: A squeal on the last drive, states: [yes, no], noisy_or: {FanBelt: {slipping: 0.75}}, leak: 0.02}
  PumpHum:
    states: [silent, hums]
    cost: 1
    noisy_or: {FuelPump: {broken: 0.9}, Battery: {flat: 0.8}}
    leak: 0.05
  Horn: {states: [silent, sounds], noisy_or: {Battery: {flat: 0.85, weak: 0.1}}, leak: 0.01}
  PetrolSmell: {states: [yes, no], noisy_or: {Plugs: {fouled: 0.6}}, leak: 0.02}
  Volts:
    description: Across the battery, at rest
    unit: V
    cost: 5
    normal: {flat: {mean: 10.5, variance: 1}, weak: {mean: 12.0, sd: 0.25}, good: {mean: 12.6, sd: 0.15}}
costs:
  look elsewhere: {flat: 150, weak: 60, good: 0}
  charge it: {flat: 40, weak: 20, good: 20}
checks:
  # 0.005 + 0.995 × 0.01 × 0.6
  - {target: Charging, posterior: {no: 0.01097}}
  # 1 - (1 - 0.02) × (1 - 0.002)
  - {given: {Weather: freezing}, target: FuelLine, posterior: {blocked: 0.02196}}
  # The battery is good only if neither its age nor the leak weakens it: (1 - 0.24) × (1 - 0.006).
  - given: {BatteryAge: 7, LightsLeftOn: no, Charging: yes, Weather: dry}
    posterior: {good: 0.75544}
