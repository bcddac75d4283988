# Fields of short records, such as addresses, citations, names and ingredients.
columns: [word]

fields:
  # The token without its punctuation, and the punctuation on its own.
  bare:     {from: word,   op: strip_punctuation}          # (Rd.), is Rd
  lower:    {from: bare,   op: casefold}
  folded:   {from: lower,  op: fold_digits}                # 1984 is 0000
  prefix:   {from: folded, op: prefix, n: 1..4}
  suffix:   {from: folded, op: suffix, n: 1..4}
  grams:    {from: folded, op: ngrams, n: 4}
  shape:    {from: bare,   op: shape}
  short:    {from: bare,   op: short_shape}                # (Rd.), is Xx
  form:     {from: word,   op: short_shape}                # (Rd.), is (Xx.),
  length:   {from: bare,   op: length, max: 8}
  class:    {from: bare,   op: class}
  leading:  {from: word,   op: punctuation, side: before}  # (
  trailing: {from: word,   op: punctuation, side: after}   # .),

  # Where the token is in its record.
  eighth:         {op: quantile, parts: 8}
  words_before:   {from: word,  op: count, side: before}
  words_after:    {from: word,  op: count, side: after}
  digit:          {from: word,  op: match, pattern: '\d'}
  numbers_before: {from: digit, op: count, side: before, max: 3}
  numbers_after:  {from: digit, op: count, side: after, max: 3}

  # The nearest number, separator, and bracket or quotation mark on each side.
  number_before:    {from: form, op: nearest, side: before, where: digit}
  number_after:     {from: form, op: nearest, side: after, where: digit}
  separator:        {from: trailing, op: capture, pattern: '.$'}
  separator_before: {from: separator, op: nearest, side: before}
  separator_after:  {from: separator, op: nearest, side: after}
  bracket:          {from: form, op: capture, pattern: '^["“„«‘「『（(\[]|["“”»’」』）)\]]\W?$'}
  bracket_before:   {from: bracket, op: nearest, side: before}
  bracket_after:    {from: bracket, op: nearest, side: after}

state:
  - bias

  # The token.
  - lower[0]
  - prefix[0]
  - suffix[0]
  - grams[0]
  - length[0]

  # The token and its neighbours.
  - folded[-2..2]
  - shape[-1..1]
  - short[-2..2]
  - form[-1..1]
  - class[-1..1]
  - folded[-1] & folded[0]
  - folded[0] & folded[1]
  - form[-1] & form[0]
  - form[0] & form[1]

  # Punctuation, which often ends a field.
  - leading[0..1]
  - trailing[-1..1]
  - trailing[-1] & short[0]
  - trailing[0] & short[1]

  # The rest of the record.
  - eighth[0]
  - words_before[0]
  - words_after[0]
  - numbers_before[0]
  - numbers_after[0]
  - number_before[0]
  - number_after[0]
  - separator_before[0]
  - separator_after[0]
  - bracket_before[0]
  - bracket_after[0]

transition:
  - bias

training:
  learn_scheme: iob2
  l2: 0.03
