# Parts of speech and morphology, from the word alone.
columns: [word]

fields:
  zeroed: {from: word,   op: fold_digits}                  # 1984 is 0000
  lower:  {from: zeroed, op: lower}
  plain:  {from: lower,  op: fold_accents}
  prefix: {from: lower,  op: prefix, n: 1..7}
  suffix: {from: lower,  op: suffix, n: 1..7}
  grams:  {from: lower,  op: ngrams, n: 3..4}
  end1:   {from: lower,  op: suffix, n: 1}
  end2:   {from: lower,  op: capture, pattern: '.{1,2}$'}  # unlike suffix, keeps a shorter word
  end3:   {from: lower,  op: capture, pattern: '.{1,3}$'}
  shape:  {from: word,   op: shape}                        # McCoy is XxXxx
  short:  {from: word,   op: short_shape}                  # McCoy is XxXx

state:
  - bias

  # The token. Its parts speak for forms that training never met.
  - word[0]
  - plain[0]
  - prefix[0]
  - suffix[0]
  - grams[0]
  - shape[0]

  # The words around it.
  - lower[-2..2]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - lower[-1] & lower[1]

  # Endings tell a neighbour's class, and pairs of them show agreement.
  - end1[-1, 1]
  - end2[-1, 1]
  - end3[-1, 1]
  - end2[0] & end2[-1, 1]

  # A capital means less among other capitals, or at the start of a sentence.
  - short[-1..1]
  - short[-1] & short[0]
  - short[0] & short[1]
  - short[-1] & short[0] & short[1]

transition:
  - bias

training:
  l2: 0.05
