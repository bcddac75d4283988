# The CRF of a learnt tokenizer. corpus/learnt_tokenizer.py describes its units and columns.
columns: [word, gap, place]

fields:
  lower:  {from: word,  op: lower}
  unit:   {from: lower, op: fold_digits}
  class:  {from: word,  op: short_shape}
  length: {from: word,  op: length, max: 5}
  # These have no value at a single character, where they would only repeat `unit`.
  long:   {from: unit,  op: capture, pattern: '..+'}
  prefix: {from: long,  op: prefix, n: [1, 2]}
  suffix: {from: long,  op: suffix, n: [1, 2, 3, 4]}
  ending: {from: long,  op: suffix, n: 2}
  cased:  {from: word,  op: capture, pattern: '..+'}
  # This has none at an ideograph.
  shape:  {from: class, op: capture, pattern: '^[^cn].*'}

state:
  - bias
  - unit[-1]
  - gap[-1] & unit[0] & gap[0]
  - gap[0] & unit[1] & gap[1]
  - unit[-2] & unit[-1]
  - unit[-1] & unit[0] & gap[0]
  - unit[0] & gap[0] & unit[1]
  - unit[1] & unit[2]
  - unit[-1] & unit[1]
  - class[-1] & gap[-1] & class[0] & gap[0] & class[1]

  # Abbreviations, clitics, addresses, and the words that sentences start with.
  - long[-2]
  - long[0..2]
  - prefix[0]
  - suffix[0]
  - ending[1]
  - shape[-2..2]
  - shape[0] & gap[0]
  - shape[0] & gap[0] & cased[1]
  - unit[0] & gap[0] & shape[1]
  - shape[0] & place[0] & shape[1]
  - shape[0] & gap[0] & shape[1] & gap[1] & shape[2]
  - shape[-1] & length[-1] & shape[0] & gap[0]
  - shape[0] & length[0] & gap[0] & shape[1]

transition:
  - bias

training:
  pairs: all
  l1: 0.04
  l2: 0.01
  max_iter: 60
