# Named entities, from the words of one sentence.
columns: [word]

fields:
  small:  {from: word,  op: lower}
  lower:  {from: small, op: fold_digits}     # 1984 is 0000
  prefix: {from: lower, op: prefix, n: 1..4}
  suffix: {from: lower, op: suffix, n: 1..5}
  ending: {from: lower, op: suffix, n: [1, 3]}
  grams:  {from: lower, op: ngrams, n: [1, 4]}
  shape:  {from: word,  op: shape}           # McCoy is XxXxx
  short:  {from: word,  op: short_shape}     # McCoy is XxXx
  case:   {from: word,  op: case}
  left:   {from: lower, op: bag, window: -4..-1}
  right:  {from: lower, op: bag, window: 1..4}

state:
  - bias

  # The token. Its parts help with names that were not in the training data.
  - word[0]
  - prefix[0]
  - suffix[0]
  - grams[0]

  # The words around it.
  - lower[-2..2]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - ending[-1, 1]
  - left[0]
  - right[0]

  # Capitals, digits and punctuation.
  - shape[-1..1]
  - short[-2..2]
  - short[-1] & short[0]
  - short[0] & short[1]
  - case[-1] & case[0] & case[1]

  # A word beside a shape, such as "in" before a capital.
  - lower[-1] & short[0]
  - short[0] & lower[1]
  - short[-1] & lower[0]
  - lower[0] & short[1]

transition:
  - bias

training:
  learn_scheme: iobes    # the last token of a name gets weights of its own
  l2: 0.5
  recall_bias: auto      # with few examples, a CRF misses more names than it invents
