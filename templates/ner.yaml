# Named entities, from the word alone.
columns: [word]

fields:
  lower:  {from: word,  op: lower}
  prefix: {from: lower, op: prefix, n: 1..5}
  suffix: {from: lower, op: suffix, n: 1..5}
  grams:  {from: lower, op: ngrams, n: 4}
  shape:  {from: word,  op: shape}
  short:  {from: word,  op: short_shape}
  left:   {from: lower, op: bag, window: -4..-1}
  right:  {from: lower, op: bag, window: 1..4}

state:
  - bias
  - word[-2..2]
  - lower[-2..2]
  - shape[-2..2]
  - short[-2..2]
  - prefix[0]
  - suffix[0]
  - grams[0]
  - left[0]
  - right[0]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - short[-1] & short[0]
  - short[0] & short[1]

transition:
  - bias

training:
  learn_scheme: iobes
