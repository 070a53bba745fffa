name: Spam filter
description: Word counts from seven made-up messages.
label: kind
data: data/messages.csv
nodes:
  kind: {estimator: mle}
  message: {type: text, estimator: laplace}
checks:
  # Spam has 11 words and ham 15, from a vocabulary of 15.
  # spam: 3/7 × (2 + 1)/26 × (2 + 1)/26    ham: 4/7 × (1 + 1)/30 × (0 + 1)/30
  - given: {message: "Free cash!"}
    joint: {spam: 27/4732, ham: 2/1575}
    map: spam
