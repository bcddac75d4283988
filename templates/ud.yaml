# A treebank in any language: its tokens, sentences, parts of speech, features and lemmas.
columns: [word]
tokenize: learnt

fields:
  zeroed: {from: word,   op: fold_digits}                  # 1984 is 0000
  lower:  {from: zeroed, op: lower}
  prefix: {from: lower,  op: prefix, n: 1..5}
  suffix: {from: lower,  op: suffix, n: 1..6}
  grams:  {from: lower,  op: ngrams, n: 3..4}
  end1:   {from: lower,  op: suffix, n: 1}
  end2:   {from: lower,  op: capture, pattern: '.{1,2}$'}  # unlike suffix, keeps a shorter word
  end3:   {from: lower,  op: capture, pattern: '.{1,3}$'}
  short:  {from: word,   op: short_shape}                  # McCoy is XxXx
  shape:  {from: word,   op: shape}                        # McCoy is XxXxx

  # The last word before this one that is likely to decide its case or its verb form.
  governs:  {from: upos,  op: match, pattern: '^(AUX|VERB|ADP|PART)$'}
  governor: {from: lower, op: nearest, side: before, where: governs}

# Every layer sees the token. Its parts speak for forms that training never met.
state:
  - bias
  - lower[0]
  - prefix[0]
  - suffix[0]
  - short[0]

# A line that reads a layer which the treebank lacks is left out.
layers:
  upos:
    state:
      - word[0]
      - grams[0]
      - shape[0]
      - lower[-1] & lower[1]
      - lower[-2, -1, 1, 2]
      - lower[-1] & lower[0]
      - lower[0] & lower[1]
      - end1[-1, 1]
      - end2[-1, 1]
      - end3[-1, 1]
      - short[-1, 1]
      - short[-1] & short[0]
      - short[0] & short[1]
      - short[-1] & short[0] & short[1]
  xpos:
    state:
      - &context     # What agrees with the word, and its class.
        - lower[-2..2]
        - lower[-1] & upos[0]
        - upos[0] & lower[1]
        - upos[0] & governor[0]
        - upos[-2] & upos[-1] & upos[0]
        - end2[-1, 1]
        - upos[-2..2]
        - upos[-1] & upos[0]
        - upos[0] & upos[1]
        - upos[0] & lower[0]
        - upos[0] & end2[0]
  feats:
    state:
      - *context
      - xpos[-1..1]
      - xpos[0] & lower[-1..0]
  lemma:
    state:
      - word[0]
      - upos[0]
      - xpos[0]
      - feats[0]
      - upos[0] & suffix[0]
      - upos[0] & short[0]
    transition: []   # An edit says nothing of the next one.

training:
  l1: 0.03       # halves the model, and scores the same
  l2: 0.02
  optimizer: sgd
  max_iter: 12
