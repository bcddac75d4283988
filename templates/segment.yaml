# Word segmentation of text without spaces, such as Chinese, one character a token.
columns: [word]

fields:
  lower: {from: word,  op: lower}
  char:  {from: lower, op: fold_digits}   # every digit is 0
  class: {from: word,  op: shape}         # X, x, d for a digit, n for a numeral, c for an ideograph

state:
  - bias

  # Single characters further away than this add more noise than evidence.
  - char[-1..1]

  # Pairs stand in for a dictionary.
  - char[-2] & char[-1]
  - char[-1] & char[0]
  - char[0] & char[1]
  - char[1] & char[2]
  - char[-1] & char[1]

  # Numbers, punctuation and words in other scripts.
  - class[-1] & class[0] & class[1]

transition:
  - bias

training:
  learn_scheme: iobes
  pairs: all    # with four labels, even a rare pair can afford evidence against some
  l2: 0.02
