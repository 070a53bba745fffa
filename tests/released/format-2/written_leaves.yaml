format: 2
label: y
nodes:
  y:
    type: categorical
    parents: []
    states: [p, q]
    probabilities: {p: 0.3, q: 0.7}
  height:
    type: gaussian
    parents: [y]
    normal:
      p: {mean: 170, variance: 16}
      q: {mean: 175, sd: 5}
  note:
    type: text
    parents: [y]
    split: words
    states: [red, blue]
    probabilities:
      p: {red: 0.8, blue: 0.2}
      q: {red: 0.1, blue: 0.9}
  title:
    type: bernoulli_text
    parents: [y]
    split: words
    states: [red, blue]
    probabilities:
      p: {red: 0.8, blue: 0.5}
      q: {red: 0.1, blue: 0.9}
