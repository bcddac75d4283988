"""The classes of characters, and the ways in which the tokenizer's kernel can join them."""

from __future__ import annotations

# Adapted from the word boundaries of Unicode Standard Annex 29. Saved models depend on these
# tokens. The `regex` package is slower and splits differently (`10:30`, `a:b`).
(SPACE, NO_BREAK_SPACE, MARK, JOINER, LETTER, DIGIT, KATAKANA, IDEOGRAPH, FLAG, SYMBOL) = range(10)
(MID_LETTER, MID_NUMBER, MID_BOTH) = range(10, 13)
# Added to the class of a punctuation mark that starts a token wherever it is.
OPENS = 0x80

WAYS = ("words", "spaces", "characters")
