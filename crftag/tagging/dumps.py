"""Weights as TSV or JSON, in pieces, with every bit of each weight and byte of each name."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Strings
from crftag.tagging.evidence import Listing

FIELDS = ("kind", "feature", "previous", "label", "weight")
_AT_ONCE = 1 << 16
_CONTROLS = "\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_SPECIAL = re.compile(rf'[\\"{_CONTROLS}]')
_NAMED = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


def json_text(value: object) -> str:
    """Return JSON on one line, to be a piece of a larger object. A terminal acts on none of it."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return re.sub(f"[{_CONTROLS}]", lambda match: f"\\u{ord(match[0]):04x}", text)


def as_tsv(listings: Iterable[Listing], labels: Sequence[str]) -> Iterator[bytes]:
    r"""Yield a header and a line for each weight. Escapes are \\, \t, \n, \r and a byte's \xHH."""
    yield "\t".join(FIELDS).encode() + b"\n"
    for kind, name, previous, label, value in _columns(listings, labels, _tsv_cells):
        yield kernels.render.concatenated(
            [kind + b"\t", name, b"\t", previous, b"\t", label, b"\t", value, b"\n"]
        ).data


def as_json(listings: Iterable[Listing], labels: Sequence[str]) -> Iterator[bytes]:
    """Yield a JSON list with an object for each weight."""
    yield b"["
    for number, cells in enumerate(_columns(listings, labels, _json_cells)):
        kind, name, previous, label, value = cells
        row: list[Strings | bytes] = [b', {"kind": "' + kind + b'", "feature": ', name]
        row += [b', "previous": ', previous, b', "label": ', label, b', "weight": ', value, b"}"]
        yield kernels.render.concatenated(row).data[0 if number else len(b", ") :]
    yield b"]"


def _columns(
    listings: Iterable[Listing], labels: Sequence[str], cells: Callable[[Sequence[str]], Strings]
) -> Iterator[tuple[bytes, Strings, Strings, Strings, Strings]]:
    label_cells = cells([*labels, ""])  # the last is for no label, whose number is −1
    for listing in listings:
        names = cells(listing.names)
        for start in range(0, len(listing.values), _AT_ONCE):
            piece = listing.take(slice(start, start + _AT_ONCE))
            yield (
                piece.kind.encode(),
                names.take(piece.rows),
                label_cells.take(piece.previous),
                label_cells.take(piece.labels),
                Strings.from_bytes(piece.values.astype(np.bytes_).tolist()),
            )


def _tsv_cells(texts: Sequence[str]) -> Strings:
    # Quotation marks are escaped too, since CSV readers give them a meaning.
    def escape(match: re.Match[str]) -> str:
        encoded = match[0].encode("utf-8", "surrogateescape")
        return _NAMED.get(match[0]) or "".join(f"\\x{byte:02x}" for byte in encoded)

    return Strings.from_texts(_SPECIAL.sub(escape, text) for text in texts)


def _json_cells(texts: Sequence[str]) -> Strings:
    escaped = kernels.render.escaped(Strings.from_texts(texts)).to_bytes()
    return Strings.from_bytes([b'"%b"' % text if text else b"null" for text in escaped])
