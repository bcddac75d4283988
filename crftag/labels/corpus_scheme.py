"""The scheme in which a model reads its corpus's labels, and what a user should know of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Offsets
from crftag.labels import schemes

CLASS_IDS = (
    "The labels are numbers. If they are class ids, give their names in order, "
    "as in --label-names O,B-PER,I-PER."
)
_OTHER_OUTSIDE_NAMES = ("other", "others", "out", "outside", "none", "null", "<other>")


def for_model(
    names: Sequence[str], steps: Offsets | None, given: str | None = None, spans: bool = False
) -> str:
    """Return the scheme in which `eval` scores these labels, if a model can write them in it.

    steps: from `schemes.count_steps`, if the corpus is at hand.
    given: the user's choice. spans: whether the template learns spans.
    """
    detected = schemes.choose(names, steps, tolerant=True)
    if given is not None:
        if given != "none" and (problem := _misfit(names, steps, given, detected)):
            raise CorpusError(
                f"the labels are not in {given}: {problem}",
                "Give another --scheme or --label-column, or change them with `crftag convert`.",
            )
        return given
    if detected == "none":
        return "io" if spans and schemes.lack_prefixes(names) else "none"
    if (exact := schemes.choose(names, steps)) != "none":
        return exact
    return "none" if _misfit(names, steps, detected, detected) else detected


def _misfit(names: Sequence[str], steps: Offsets | None, scheme: str, detected: str) -> str:
    """Return why a model could not write the spans of these labels in a scheme, or nothing."""
    roles = {parsed[0] for name in names if (parsed := schemes.parse(name, scheme))}
    if not roles and not set(names) <= set(schemes.OUTSIDE_NAMES):
        return f"none of {_listed(names)} marks a span"
    for name in foreign_labels(names, steps, scheme):
        return f"it has no label such as {quoted(name)}"
    if scheme in schemes.WITH_BOTH_ENDS and ("B" in roles) != ("E" in roles):
        return "it marks both the first and the last token of a span"
    if steps is not None and detected != "none":
        faults = schemes.count_faults(steps, scheme) - schemes.count_faults(steps, detected)
        if faults > schemes.count_spans(steps) / 10:
            return f"they fit {detected}"
    return ""


def foreign_labels(names: Sequence[str], steps: Offsets | None, scheme: str) -> list[str]:
    """Return the span labels whose letter the scheme lacks. IOB2 may have S throughout: BIOS."""
    bios = scheme == "iob2" and (steps is None or schemes.marks_single_tokens(steps))
    return [
        name
        for name in schemes.invalid_labels(names, scheme)
        if (parsed := schemes.parse(name, scheme))
        and not (bios and parsed[0] == "S" and not schemes.invalid_labels([name], "iobes"))
    ]


def other_outside_name(names: Sequence[str]) -> str | None:
    """Return a label such as OTHER, if it stands where there is no O."""
    if not set(names).isdisjoint(schemes.OUTSIDE_NAMES):
        return None
    return next((name for name in names if name.lower() in _OTHER_OUTSIDE_NAMES), None)


def are_class_ids(names: Sequence[str]) -> bool:
    return len(names) > 1 and all(name.removeprefix("-").isdecimal() for name in names)


def reading_notes(names: Sequence[str], scheme: str) -> Iterator[str]:
    """Yield what may surprise in how the labels are read."""
    if scheme == "none":
        if are_class_ids(names):
            yield CLASS_IDS
        elif schemes.lack_prefixes(names):
            yield "The labels have no prefix. If a run of one label is a span, give --scheme io."
    elif scheme == "io":
        if (other := other_outside_name(names)) and schemes.parse(other, scheme):
            yield f"In io, {quoted(other)} is a type of span. If it means outside, write O for it."
    elif odd := [n for n in schemes.invalid_labels(names, scheme) if not schemes.parse(n, scheme)]:
        yield f"{counted(len(odd), 'label')} counted as outside any span: {_listed(odd)}."


def training_notes(names: Sequence[str], scheme: str, spans: bool) -> Iterator[str]:
    """Yield warnings about the labels of a new model. spans: whether its template learns them."""
    if len(names) == 1:
        yield f"Every token has the label {quoted(names[0])}. Is --label-column right?"
    elif scheme != "none" or are_class_ids(names):
        yield from reading_notes(names, scheme)
    elif schemes.detect(names, tolerant=True) != "none":
        yield (
            "The labels look like spans, but follow no one scheme, so the model knows nothing of "
            "spans. `crftag convert --scheme iobes` gives labels that do."
        )
    elif spans:
        yield (
            f"The template learns spans, but the labels mark none: {_listed(names)}. Give another"
            " --label-column or template, or --scheme io if a run of one label is a span."
        )
    else:
        yield from reading_notes(names, scheme)


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*(quoted(name, 20) for name in names[:3]), *(["..."] * (len(names) > 3))])
