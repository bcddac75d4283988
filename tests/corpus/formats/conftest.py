"""Reading files of texts with spans."""

import pytest

from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read


class Texts:
    """A corpus as read. `texts` has each text, and the type and text of each of its spans."""

    def __init__(self, paths, labels="required", **options):
        self.blocks = list(read(paths, ReadOptions(**options), labels=labels))
        self.items = [item for block in self.blocks for item in block.records]
        self.texts = [
            (
                item.text,
                [(span.type, item.text[span.start : span.end]) for span in item.spans or ()],
            )
            for item in self.items
        ]
        self.left_out = [
            (each.reason, each.line)
            for block in self.blocks
            for each in block.sentences.whole.left_out
        ]


@pytest.fixture
def texts(tmp_path):
    """Return a function that saves files by name, and reads the first or the given paths."""

    def saved(files, *paths, **how):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Texts([tmp_path / path for path in paths or list(files)[:1]], **how)

    return saved
