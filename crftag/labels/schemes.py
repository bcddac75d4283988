"""Label schemes: labels to spans and back, and which label may follow which.

Labels are ids into a sequence of names. Whatever its spelling, a span label has a type and one of
four roles: B begins a span, I is inside one, E ends one and S is a span of one token. Any other
label is outside. Whether two neighbouring labels are legal depends only on their *step*: the two
roles, and whether the types are the same. The edges of a sentence count as outside.

Two schemes have no letters. In `io` a label is a bare type with the role I. In `grobid`,
`I-<title>` has the role B, `<title>` has the role I, and `<other>` is outside.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from crftag.display import quoted
from crftag.errors import SettingsError
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Flags, Ids, Offsets, ranges

SCHEMES = ("iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bmes", "io", "grobid", "none")
WITH_BOTH_ENDS = ("iobes", "bilou", "bmes")
WITHOUT_LETTERS = ("io", "grobid")
OUTSIDE_NAMES = ("O", "o", "0", "_", "-", "*")

# Each scheme's letter for each of its roles. If two fit equally well, the earlier is detected.
_LETTERS = {
    "iob2": {"B": "B", "I": "I"},
    "iob1": {"B": "B", "I": "I"},
    "ioe2": {"I": "I", "E": "E"},
    "ioe1": {"I": "I", "E": "E"},
    "iobes": {"B": "B", "I": "I", "E": "E", "S": "S"},
    "bilou": {"B": "B", "I": "I", "E": "L", "S": "U"},
    "bmes": {"B": "B", "I": "M", "E": "E", "S": "S"},
}
_ROLE_OF = {letter: role for letters in _LETTERS.values() for role, letter in letters.items()}
_GROBID_LABEL = re.compile(r"(I-)?<(.+)>")
_GROBID_OUTSIDE = "<other>"
_ROLES = "OBIES"
_O, _B, _I, _E, _S = range(5)
_PIECE_TOKENS = 1 << 19

# A step is the number 10 · role before + 2 · role after + (types are the same).
_KINDS = np.arange(50)
_BEFORE, _AFTER, _SAME = _KINDS // 10, _KINDS // 2 % 5, _KINDS % 2 > 0
# Steps are counted twice: with the roles that letters give, then with those of GROBID.
STEPS = 2 * len(_KINDS)
_BY_LETTERS, _BY_GROBID = slice(len(_KINDS)), slice(len(_KINDS), STEPS)
_JOINS = ((_BEFORE == _B) | (_BEFORE == _I)) & ((_AFTER == _I) | (_AFTER == _E)) & _SAME


@dataclass(frozen=True, eq=False)
class Spans:
    """N spans in order, as flat token offsets with the end exclusive. A type may be ""."""

    starts: Offsets
    ends: Offsets
    types: Ids
    type_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, which: Array) -> Spans:
        return Spans(self.starts[which], self.ends[which], self.types[which], self.type_names)


@dataclass(frozen=True, eq=False)
class Grammar:
    """The legal sequences of L labels in a scheme.

    first, last: (L) the label may open, or close, a sentence.
    pairs: (L, L) label j may follow label i.
    joins: (L, L) label j continues the span of label i.
    types: (L) the label's index in `type_names`, or -1 outside spans.
    """

    first: Flags
    pairs: Flags
    last: Flags
    joins: Flags
    types: Ids
    type_names: tuple[str, ...]


def parse(name: str, scheme: str) -> tuple[str, str] | None:
    """Return a span label's role (B, I, E or S) and type, or None for a label outside spans."""
    if scheme == "grobid":
        match = _GROBID_LABEL.fullmatch(name)
        return ("B" if match[1] else "I", match[2]) if match and match[2] != "other" else None
    if scheme == "io":
        if name in (*OUTSIDE_NAMES, _GROBID_OUTSIDE):
            return None
        # IO is also written with prefixes, as I-PER. The E of E-mail is none.
        prefixed = name[1:2] == "-" and name[0] in ("BIESLUM" if name[2:3].isupper() else "BI")
        return "I", (prefixed and name[2:]) or name
    parts = _split(name) if scheme != "none" else None
    return (_ROLE_OF[parts[0].upper()], parts[1]) if parts else None


def spell(role: str, type_name: str, scheme: str, like: Sequence[str] = ()) -> str:
    """Return the label of a role (B, I, E, S or O) and type, in the style of the labels `like`."""
    if scheme == "grobid":
        if role == "O":
            return _GROBID_OUTSIDE
        bare = type_name if type_name[:1] + type_name[-1:] == "<>" else f"<{type_name}>"
        return f"I-{bare}" if role == "B" else bare
    if scheme == "io" and role != "O":
        same = [name for name in like if parse(name, scheme) == ("I", type_name)]
        return min(same, key=lambda name: (len(name), name[0] != "I"), default=type_name)
    if role == "O":
        return next((name for name in OUTSIDE_NAMES if name in like), "O")
    examples = (parts for parts in map(_split, like) if parts and bool(parts[1]) == bool(type_name))
    example, _, pattern = next(examples, ("B", "", "{0}-{1}" if type_name else "{0}"))
    letter = _LETTERS[scheme].get(role, role)
    return pattern.format(letter.lower() if example.islower() else letter, type_name)


def _split(name: str) -> tuple[str, str, str] | None:
    """Return the letter, the type and the pattern that joins them: B-X, B_X, X-B, b-X or B."""
    if len(name) == 1 and name in "BIESLUMbieslum":
        return name, "", "{0}"
    if len(name) > 2 and name[0] in "BIESLUMbieslum" and name[1] in "-_":
        return name[0], name[2:], f"{{0}}{name[1]}{{1}}"
    if len(name) > 2 and name[-1] in _ROLE_OF and name[-2] in "-_":
        return name[-1], name[:-2], f"{{1}}{name[-2]}{{0}}"
    return None


def _tables(names: Sequence[str], scheme: str) -> tuple[Array, Ids, tuple[str, ...]]:
    """Return each label's role and type id, and the types in order of first appearance."""
    return _cached_tables(tuple(names), scheme)


@lru_cache(16)  # Each block of a stream asks again.
def _cached_tables(names: tuple[str, ...], scheme: str) -> tuple[Array, Ids, tuple[str, ...]]:
    roles, types = np.zeros(len(names), np.int8), np.full(len(names), -1, np.int32)
    known: dict[str, int] = {}
    for label, name in enumerate(names):
        if parsed := parse(name, scheme):
            roles[label] = _ROLES.index(parsed[0])
            types[label] = known.setdefault(parsed[1], len(known))
    roles.flags.writeable = types.flags.writeable = False
    return roles, types, tuple(known)


def _steps(roles: Array, types: Array, offsets: Offsets) -> tuple[Array, Array]:
    """Return the step into each token, and the step out of it."""
    between = 10 * roles[:-1] + 2 * roles[1:] + (types[:-1] == types[1:])
    into, out = np.empty_like(roles), np.empty_like(roles)
    into[1:] = out[:-1] = between
    first, last = offsets[:-1], offsets[1:] - 1
    into[first], out[last] = 2 * roles[first], 10 * roles[last]
    return into, out


def _rules(scheme: str) -> tuple[Flags, Flags]:
    """Return for each step whether a well-formed span may open after it, and close before it."""
    b, i, e, s = np.equal.outer([_B, _I, _E, _S], _AFTER)
    was_b, was_i, was_e, was_s = np.equal.outer([_B, _I, _E, _S], _BEFORE)
    if scheme == "iob1":
        return i | (b & _SAME), was_i | (was_b & (_SAME | ~b))
    if scheme == "io":
        return i, was_i
    if scheme in ("iob2", "grobid"):
        # BIOS is IOB2 with S for a span of one token, and its spans are as well formed.
        return b | s, was_b | was_i | was_s
    if scheme == "ioe1":
        return i | e, was_i | (was_e & _SAME)
    if scheme == "ioe2":
        return i | e, was_e
    return b | s, was_e | was_s


def _legal(scheme: str) -> Flags:
    opens, closes = _rules(scheme)
    legal: Flags = _JOINS | ((opens | (_AFTER == _O)) & (closes | (_BEFORE == _O)))
    return legal


def grammar(names: Sequence[str], scheme: str) -> Grammar:
    """Return the sequences of these labels that are well formed. Under `none`, all are."""
    roles, types, type_names = _tables(names, scheme)
    steps = 10 * roles[:, None] + 2 * roles + (types[:, None] == types)
    legal = _legal(scheme)
    return Grammar(
        legal[2 * roles], legal[steps], legal[10 * roles], _JOINS[steps], types, type_names
    )


def spans(
    names: Sequence[str], ids: Ids, offsets: Offsets, scheme: str, strict: bool = False
) -> Spans:
    """Return the spans of labelled sentences.

    A span continues while B or I is followed by I or E of the same type. That reads every scheme,
    and ill-formed labels as conlleval does. `strict` drops what is ill formed, as seqeval does.
    """
    label_roles, label_types, type_names = _tables(names, scheme)
    if not type_names:
        return Spans(np.zeros(0, np.int64), np.zeros(0, np.int64), label_types[:0], ())
    roles, types = label_roles.take(ids), label_types.take(ids)
    into, out = _steps(roles, types, offsets)
    inside = roles != _O
    starts = np.flatnonzero(inside & ~_JOINS.take(into))
    ends = np.flatnonzero(inside & ~_JOINS.take(out)) + 1
    if strict:
        opens, closes = _rules(scheme)
        if scheme == "iob1":
            # Any I may open a span here, so a misplaced B costs only its own token.
            starts += ~opens[into[starts]] & (ends - starts > 1)
        kept = opens[into[starts]] & closes[out[ends - 1]]
        starts, ends = starts[kept], ends[kept]
    return Spans(starts, ends, types[starts], type_names)


def encode(
    spans: Spans, tokens: int, offsets: Offsets, scheme: str, like: Sequence[str] = ()
) -> tuple[tuple[str, ...], Ids]:
    """Return the names and ids of well-formed labels for spans. Only names in use are listed."""
    starts, ends, lengths = spans.starts, spans.ends, spans.ends - spans.starts
    roles = np.zeros(tokens, np.int64)
    inside = ranges(starts, lengths)
    roles[inside] = _I
    if scheme in ("iob1", "ioe1"):
        touching = (starts[1:] == ends[:-1]) & (spans.types[1:] == spans.types[:-1])
        boundaries = starts[1:][touching & ~np.isin(starts[1:], offsets)]
        starts = ends = boundaries
    letters = {"io": "I", "grobid": "BI"}.get(scheme) or _LETTERS[scheme]
    if "B" in letters:
        roles[starts] = _B
    if "E" in letters:
        roles[ends - 1] = _E
    if "S" in letters:
        roles[starts[lengths == 1]] = _S
    roles[inside] += 5 * np.repeat(spans.types, lengths)
    used = np.bincount(roles) > 0
    names = tuple(
        spell(_ROLES[code % 5], spans.type_names[code // 5] if code else "", scheme, like)
        for code in np.flatnonzero(used).tolist()
    )
    return names, (np.cumsum(used, dtype=np.int32) - 1)[roles]


def convert(
    names: Sequence[str], ids: Ids, offsets: Offsets, source: str, target: str
) -> tuple[tuple[str, ...], Ids]:
    """Return the same spans, well formed, in another scheme.

    Labels outside spans are kept, unless one of the two schemes has its own name for them.
    """
    if source == target == "none":
        return tuple(names), ids
    if "none" in (source, target):
        raise SettingsError(
            f"cannot convert labels from {source} to {target}", "Only span labels have a scheme."
        )
    found = spans(names, ids, offsets, source)
    if target in WITHOUT_LETTERS:
        for type_name in found.type_names:
            if not type_name or not parse(spell("I", type_name, target), target):
                raise SettingsError(
                    f"{target} has no label for a span of type {quoted(type_name)}",
                    "Choose another scheme.",
                )
    if source != target and (target in WITHOUT_LETTERS or source in WITHOUT_LETTERS):
        return encode(found, len(ids), offsets, target)
    new_names, new_ids = encode(found, len(ids), offsets, target, names)
    candidates = [*names, *new_names]
    chosen = np.where(_tables(names, source)[0][ids] == _O, ids, new_ids + len(names))
    used = np.bincount(chosen) > 0
    kept = tuple(candidates[label] for label in np.flatnonzero(used).tolist())
    return kept, (np.cumsum(used, dtype=np.int32) - 1)[chosen]


def count_steps(names: Sequence[str], ids: Ids, offsets: Offsets) -> Offsets:
    """Return how often each step occurs. Counts of several batches can be added.

    An id of −1 is a label that is not known, and the steps into and out of it are left out.
    """
    counts = np.zeros(STEPS, np.int64)
    counts[_BY_LETTERS] = _count_steps(names, ids, offsets, "iobes")
    if _tables(names, "grobid")[2]:
        counts[_BY_GROBID] = _count_steps(names, ids, offsets, "grobid")
    return counts


def _count_steps(names: Sequence[str], ids: Ids, offsets: Offsets, scheme: str) -> Offsets:
    roles, types, _ = _tables([*names, "O"], scheme)
    counts = np.zeros(len(_KINDS), np.int64)
    # A piece at a time, since a whole training corpus may be given.
    firsts = np.searchsorted(offsets, np.arange(0, len(ids), _PIECE_TOKENS))
    for start, stop in pairwise(sorted({*firsts.tolist(), len(offsets) - 1})):
        piece, bounds = (
            ids[offsets[start] : offsets[stop]],
            offsets[start : stop + 1] - offsets[start],
        )
        into, out = _steps(roles.take(piece), types.take(piece), bounds)
        last = bounds[1:] - 1
        steps = np.concatenate([into, out[last]])
        if not (known := piece >= 0).all():
            after_known = np.roll(known, 1)
            after_known[bounds[:-1]] = True
            steps = steps[np.concatenate([known & after_known, known[last]])]
        counts += np.bincount(steps, minlength=len(_KINDS))
    return counts


def count_faults(steps: Offsets, scheme: str) -> int:
    """Return how many of the counted steps the scheme forbids."""
    if scheme in ("none", "io"):
        return 0
    return int(steps[_BY_GROBID if scheme == "grobid" else _BY_LETTERS][~_legal(scheme)].sum())


def count_spans(steps: Offsets) -> int:
    """Return how many spans the counted steps open, in a scheme with letters."""
    return int(steps[_BY_LETTERS][~_JOINS & (_AFTER != _O)].sum())


def marks_single_tokens(steps: Offsets) -> bool:
    """Whether a span of one token is more often S than a lone B."""
    counts = steps[_BY_LETTERS]
    return bool(counts[_BEFORE == _S].sum() > counts[(_BEFORE == _B) & ~_JOINS].sum())


def is_bios(names: Sequence[str], scheme: str) -> bool:
    """Whether these are IOB2 labels with S for a span of one token."""
    return scheme == "iob2" and bool((_tables(names, scheme)[0] == _S).any())


def lack_prefixes(names: Sequence[str]) -> bool:
    """Whether these are O and bare types, which `io` reads as spans."""
    bare = any(name not in OUTSIDE_NAMES and not _split(name) for name in names)
    return "O" in names and bare and detect(names, tolerant=True) == "none"


def _are_grobid(names: Sequence[str]) -> bool:
    """Whether `I-<type>` occurs with no other prefix, and with `<type>` or `<other>` or alone."""
    opening = {name[2:] for name in names if name[:2] == "I-" and _GROBID_LABEL.fullmatch(name)}
    if not opening:
        return False
    rest = [name for name in names if not _GROBID_LABEL.fullmatch(name)]
    continued = not (opening | {_GROBID_OUTSIDE}).isdisjoint(names)
    return not rest or (continued and not any(map(_split, rest)) and 2 * len(rest) < len(names))


def invalid_labels(names: Sequence[str], scheme: str) -> list[str]:
    """Return the names that are neither labels of a span scheme nor a usual name for outside."""
    if scheme == "io":
        return []
    if scheme == "grobid":
        return [n for n in names if n not in OUTSIDE_NAMES and not _GROBID_LABEL.fullmatch(n)]
    letters = _LETTERS[scheme].values()
    return [
        name
        for name in names
        if name not in OUTSIDE_NAMES and (_split(name) or "?")[0].upper() not in letters
    ]


def detect(
    names: Sequence[str],
    ids: Ids | None = None,
    offsets: Offsets | None = None,
    tolerant: bool = False,
) -> str:
    """Return the scheme of labels, or `none`. Telling IOB1 from IOB2 takes their sequences.

    Every name must belong to the scheme, so that the labels can be rebuilt from their spans.
    `tolerant` accepts a few invalid names, which suits scoring and checking.
    """
    if ids is None:
        return choose(names, None, tolerant)
    bounds = np.array([0, len(ids)] if len(ids) else [0]) if offsets is None else offsets
    return choose(names, count_steps(names, ids, bounds), tolerant)


def choose(names: Sequence[str], steps: Offsets | None, tolerant: bool = False) -> str:
    """Like `detect`, from the result of `count_steps`."""
    if _are_grobid(names):
        return "grobid" if tolerant or not invalid_labels(names, "grobid") else "none"
    parts = [parts for parts in map(_split, names) if parts]
    letters = {letter.upper() for letter, _, _ in parts}
    outside = sum(name in OUTSIDE_NAMES for name in names)
    typed = any(type_name for _, type_name, _ in parts)
    prefixed = typed and any(pattern.startswith("{0}") and kind for _, kind, pattern in parts)
    # A lone letter, or one after a hyphen, is common in other tag sets and needs more evidence.
    if not prefixed and (not letters & {"B", "I"} or len(letters) + outside < 2):
        return "none"

    def misfit(scheme: str) -> tuple[int, int, bool]:
        if steps is None:
            faults = int(scheme in ("iob2", "ioe2") and letters == {"I"})
        else:
            faults = count_faults(steps, scheme)
        segments = not (typed or outside or "I" in letters)
        return faults, len(invalid_labels(names, scheme)), segments and scheme == "iobes"

    fitting = [scheme for scheme in _LETTERS if not invalid_labels(names, scheme)]
    if steps is None and {"B", "S"} <= letters <= {"B", "I", "S"}:
        fitting = ["iob2"]  # BIOS, in which IOBES could close no span
    scheme = min(fitting if steps is None and fitting else _LETTERS, key=misfit)
    faults, invalid, _ = misfit(scheme)
    if tolerant and prefixed:
        return scheme if len(names) - len(parts) - outside < len(parts) + outside else "none"
    if invalid or outside > 1:
        return "none"
    if "S" in _LETTERS[scheme] and ("B" in letters) != (_LETTERS[scheme]["E"] in letters):
        return "none"
    if not prefixed and steps is not None and faults > 1 + count_spans(steps) / 10:
        return "none"
    return scheme
