# Phrase chunks, from the word and its part of speech.
columns: [word, pos]

fields:
  lower:  {from: word,  op: lower}
  suffix: {from: lower, op: suffix, n: 1..3}
  short:  {from: word,  op: short_shape}

state:
  - bias
  - lower[-2..2]
  - pos[-2..2]
  - suffix[0]
  - short[0]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - lower[0] & pos[-1..1]
  - lower[-1, 1] & pos[0]
  - pos[-2] & pos[-1]
  - pos[-1] & pos[0]
  - pos[0] & pos[1]
  - pos[1] & pos[2]
  - pos[-2] & pos[-1] & pos[0]
  - pos[-1] & pos[0] & pos[1]
  - pos[0] & pos[1] & pos[2]

transition:
  - bias

training:
  learn_scheme: iobes
