# Named entities, from the word alone.
columns: [word]

fields:
  small:  {from: word,  op: lower}
  lower:  {from: small, op: fold_digits}     # 1984 is 0000
  prefix: {from: lower, op: prefix, n: 1..4}
  suffix: {from: lower, op: suffix, n: 1..5}
  grams:  {from: lower, op: ngrams, n: 4}
  shape:  {from: word,  op: shape}           # McCoy is XxXxx
  short:  {from: word,  op: short_shape}     # McCoy is XxXx
  case:   {from: word,  op: case}
  left:   {from: lower, op: bag, window: -4..-1}
  right:  {from: lower, op: bag, window: 1..4}

  # Steps towards the three tests below.
  capital: {from: case,  op: match, pattern: 'title|upper|mixed'}
  place:   {op: position}
  inner:   {from: place, op: match, pattern: middle}
  token:   {from: case,  op: replace, pattern: '.+', by: any}            # alike for all tokens
  follows: {from: token, op: seen, where: [capital, inner], window: 1}   # after a capital

  # How this word was written earlier in the document.
  was_lower:   {from: small, op: seen, among: word}                      # in lower case
  was_capital: {from: small, op: seen, where: [capital, inner]}          # capitalised mid-sentence
  was_surname: {from: word,  op: seen, where: [capital, follows], window: 500}  # after another

state:
  - bias

  # The token. Its parts speak for names that training never met.
  - word[0]
  - prefix[0]
  - suffix[0]
  - grams[0]

  # The words around it.
  - lower[-2..2]
  - lower[-1] & lower[0]
  - lower[0] & lower[1]
  - left[0]
  - right[0]

  # Capitals, digits and punctuation.
  - shape[-1..1]
  - short[-2..2]
  - short[-1] & short[0]
  - short[0] & short[1]

  # Earlier text. These help in running text, and harm a model that is to tag each sentence on
  # its own: delete them for that.
  - was_lower[-1..1] & case[0]
  - was_capital[0] & case[0]
  - was_surname[0] & case[-1]

transition:
  - bias

training:
  learn_scheme: iobes    # the last token of a name gets weights of its own
  l2: 1
