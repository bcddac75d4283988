# A good start for any task and language: words, affixes, shapes and neighbours.
columns: [word]

fields:
  lower:  {from: word,  op: lower}
  prefix: {from: lower, op: prefix, n: 1..4}
  suffix: {from: lower, op: suffix, n: 1..5}
  ending: {from: lower, op: suffix, n: 3}
  shape:  {from: word,  op: shape}           # McCoy is XxXxx
  short:  {from: word,  op: short_shape}     # McCoy is XxXx

state:
  - bias

  # The token. Affixes and shapes speak for words that training never met.
  - word[0]
  - prefix[0]
  - suffix[0]
  - shape[0]

  # The token and its neighbours.
  - lower[-2..2]
  - ending[-1, 1]
  - short[-1..1]

  # Pairs, which matter most where a token is one character.
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - lower[-1] & lower[1]
  - short[-1] & short[0]
  - short[0] & short[1]

transition:
  - bias
