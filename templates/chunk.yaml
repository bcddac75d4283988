# Phrase chunks, from the word and its part of speech.
columns: [word, pos]

fields:
  zeroed: {from: word,   op: fold_digits}                  # 1984 is 0000
  lower:  {from: zeroed, op: lower}
  prefix: {from: lower,  op: prefix, n: 1..4}
  suffix: {from: lower,  op: suffix, n: 1..5}
  end2:   {from: lower,  op: capture, pattern: '.{1,2}$'}  # unlike suffix, keeps a shorter word
  end3:   {from: lower,  op: capture, pattern: '.{1,3}$'}
  short:  {from: word,   op: short_shape}                  # McCoy is XxXx

state:
  - bias

  # Words.
  - lower[-2..2]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]

  # Parts of speech, in runs of up to three.
  - pos[-2..2]
  - pos[-2] & pos[-1]
  - pos[-1] & pos[0]
  - pos[0] & pos[1]
  - pos[1] & pos[2]
  - pos[-2] & pos[-1] & pos[0]
  - pos[-1] & pos[0] & pos[1]
  - pos[0] & pos[1] & pos[2]

  # Both together: "that" before a noun, a verb after "to".
  - lower[0] & pos[-1..1]
  - lower[-1, 1] & pos[0]

  # Spelling, for where the part of speech is wrong.
  - prefix[0]
  - suffix[0]
  - short[0]
  - end2[-1, 1]
  - end3[-1, 1]

transition:
  - bias

training:
  learn_scheme: iobes    # the last token of a chunk gets weights of its own
  l2: 0.3
