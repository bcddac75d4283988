# A good start for any task and language: words, affixes, shapes and neighbours.
columns: [word]

fields:
  lower:  {from: word,  op: lower}
  prefix: {from: lower, op: prefix, n: 1..4}
  suffix: {from: lower, op: suffix, n: 1..5}
  ending: {from: lower, op: suffix, n: 3}
  shape:  {from: word,  op: shape}
  short:  {from: word,  op: short_shape}

state:
  - bias
  - word[0]
  - lower[-2..2]
  - prefix[0]
  - suffix[0]
  - ending[-1, 1]
  - shape[0]
  - short[-1..1]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - lower[-1] & lower[1]
  - short[-1] & short[0]
  - short[0] & short[1]

transition:
  - bias
