"""The 19 chunking features on which CRF tools are usually compared, with CoNLL-2000."""

WORD, TAG = 0, 1
# The letters a to e stand for the offsets -2 to 2.
WINDOWS = ["a", "b", "c", "d", "e", "ab", "bc", "cd", "de", "abc", "bcd", "cde"]
# Each feature has a prefix, a column, and the offsets whose values it joins.
FEATURES = [
    (f"U{'wp'[column]}{window}:", column, [ord(letter) - ord("c") for letter in window])
    for column, windows in ((WORD, [*WINDOWS[:5], "bc", "cd"]), (TAG, WINDOWS))
    for window in windows
]


def template() -> str:
    """Return the features and the label transitions as a CRF++ template."""
    lines = [
        prefix + "/".join(f"%x[{offset},{column}]" for offset in offsets)
        for prefix, column, offsets in FEATURES
    ]
    return "\n".join([*lines, "B", ""])
