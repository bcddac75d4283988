"""An invented language, as a treebank whose text and analysis are both known."""

import random

PLAIN = [
    "el",
    "la",
    "los",
    "un",
    "mar",
    "sol",
    "casa",
    "río",
    "tren",
    "niño",
    "nave",
    "puerto",
    "lleva",
    "mira",
    "canta",
    "sube",
    "de",
]
STEMS = [
    "habl",
    "cant",
    "mir",
    "llev",
    "compr",
    "tom",
    "busc",
    "lav",
    "pint",
    "cort",
    "guard",
    "firm",
]


def token(rng, previous):
    """Return a form and its words. `des` has two words only after `canta`."""
    kind = rng.random()
    if previous == "canta" or kind < 0.03:
        return "des", ["de", "les"] if previous == "canta" else ["des"]
    if kind < 0.09:
        return "del", ["de", "el"]
    if kind < 0.15:
        stem = rng.choice(STEMS)
        return rng.choice(
            [(f"{stem}ándolo", [f"{stem}ando", "lo"]), (f"{stem}arse", [f"{stem}ar", "se"])]
        )
    form = rng.choice(["sin embargo", "Sr.", "3,5", "x-1"] if kind < 0.27 else PLAIN)
    return form, [form]


def sentence(rng):
    """Return (form, words, the space after it) for each token."""
    tokens = [("Hoy", ["Hoy"], " ")]
    for _ in range(rng.randint(2, 8)):
        tokens.append((*token(rng, tokens[-1][0]), " "))
        if rng.random() < 0.1:
            tokens[-1:] = [(*tokens[-1][:2], ""), (",", [","], " ")]
    return [*tokens, ("va", ["va"], ""), (mark := rng.choice("..?"), [mark], " ")]


def paragraphs(count, seed):
    rng = random.Random(seed)
    return [[sentence(rng) for _ in range(rng.randint(1, 4))] for _ in range(count)]


def text_of(sentences):
    return "".join(form + after for each in sentences for form, _, after in each).strip()


def conllu(paragraphs, text=True, misc=True):
    """The features are out of order, as the format ignores case."""
    lines = []
    for paragraph in paragraphs:
        lines.append("# newpar")
        for tokens in paragraph:
            lines += [f"# sent_id = {len(lines)}", *[f"# text = {text_of([tokens])}"] * text]
            number = 1
            for form, words, after in tokens:
                spacing = "SpaceAfter=No" if misc and not after else "_"
                if len(words) > 1:
                    key = f"{number}-{number + len(words) - 1}"
                    lines.append("\t".join([key, form, *"_" * 7, spacing]))
                    spacing = "_"
                for word in words:
                    tag, feats = (
                        ("X", "NumType=Card|Number=Sing") if word[0].isalnum() else ("PUNCT", "_")
                    )
                    cells = [
                        str(number),
                        word,
                        word.lower().removesuffix("s"),
                        tag,
                        "_",
                        feats,
                        *"___",
                        spacing,
                    ]
                    lines.append("\t".join(cells))
                    number += 1
            lines.append("")
    return "\n".join(lines) + "\n"


def with_heads(text):
    """Attach every word to the first, since the UD project's tools need a tree."""
    rows = [line.split("\t") for line in text.split("\n")]
    for row in rows:
        if row[0].isdigit():
            row[6:8] = ["0", "root"] if row[0] == "1" else ["1", "dep"]
    return "\n".join(map("\t".join, rows))
