"""A sequence tagger built on linear-chain conditional random fields.

    model = crftag.train("train.conll", template="ner")
    model.parse("Ana lives in Lima.").spans

Each name is imported on first use, since the command line starts through this module too.
"""

TYPE_CHECKING = False  # Type checkers take this name as true, and `typing` is slow to import.

if TYPE_CHECKING:
    from crftag.api.document import Document
    from crftag.api.evaluation import evaluate
    from crftag.api.model import Labelling, Model, Span, load
    from crftag.api.training import Iteration, train
    from crftag.corpus.texts import TextSpan
    from crftag.errors import (
        CorpusError,
        CrftagError,
        LimitError,
        ModelError,
        OutputError,
        SettingsError,
        TemplateError,
    )
    from crftag.evaluation.scores import Scores

    __version__: str

__all__ = [
    "CorpusError",
    "CrftagError",
    "Document",
    "Iteration",
    "Labelling",
    "LimitError",
    "Model",
    "ModelError",
    "OutputError",
    "Scores",
    "SettingsError",
    "Span",
    "TemplateError",
    "TextSpan",
    "__version__",
    "evaluate",
    "load",
    "train",
]

_HOMES = {
    **{name: "errors" for name in __all__ if name.endswith("Error")},
    **dict.fromkeys(("Labelling", "Model", "Span", "load"), "api.model"),
    **dict.fromkeys(("Iteration", "train"), "api.training"),
    "Document": "api.document",
    "TextSpan": "corpus.texts",
    "Scores": "evaluation.scores",
    "__version__": "version",
    "evaluate": "api.evaluation",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'crftag' has no attribute {name!r}")
        from importlib import import_module

        home = import_module(f"crftag.{_HOMES[name]}")
        globals()[name] = value = getattr(home, "VERSION" if name == "__version__" else name)
        return value

    def __dir__():
        return list(__all__)
