# The template of format-1.crf, which was trained on data/dev.conll.
# A model of each released format stays here unchanged, beside what it must still predict.
fields:
  lower:   {from: word,  op: lower}
  suffix:  {from: lower, op: suffix, n: [2, 3]}
  short:   {from: word,  op: short_shape}
  capital: {from: word,  op: match, pattern: '^[A-Z]'}
  left:    {from: short, op: bag, window: -2..-1}
  again:   {from: lower, op: seen}
  place:   {from: lower, op: lexicon, file: places.txt}
  vector:  {from: lower, op: vectors, file: vectors.txt}
state:
  - bias
  - lower[-1..1]
  - suffix[0]
  - short[-1] & short[0]
  - left
  - again
  - place
  - vector[-1]
transition:
  - bias
  - capital[0]
training:
  l1: 0.05
  learn_scheme: iobes
