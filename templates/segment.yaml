# Word segmentation of text without spaces, such as Chinese, one character a token.
columns: [word]

fields:
  shape: {from: word, op: shape}

state:
  - bias
  - word[-2..2]
  - word[-2] & word[-1]
  - word[-1] & word[0]
  - word[0] & word[1]
  - word[1] & word[2]
  - word[-1] & word[1]
  - shape[-1] & shape[0] & shape[1]

transition:
  - bias
