name: Socrative
label: Owner
nodes:
  Owner:
    probabilities: {Phone: 0.3, NoPhone: 0.7}
  Socrative:                        # no `parents`: the label is its parent
    probabilities:
      Phone:   {yes: 0.7, no: 0.3}
      NoPhone: {yes: 1/2, no: 1/2}
checks:                             # worked out by hand; `verify` holds the model to them
  - given: {Socrative: yes}
    joint: {Phone: 0.21, NoPhone: 0.35}
    posterior: {Phone: 3/8, NoPhone: 5/8}
    map: NoPhone
    ml: Phone
