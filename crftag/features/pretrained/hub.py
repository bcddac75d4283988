"""The files of a Hugging Face model, in a folder or on the hub.

Only files that are asked for by name are fetched, and weights only as safetensors, so that no
code from the model's author is run and no pickle is loaded.
"""

from __future__ import annotations

import json
import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from crftag import notices
from crftag.errors import ModelError

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def require(module: str, extra: str) -> Any:
    """Import a library that comes with the extra `crftag[extra]`, which serves `--extra`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ModelError(
            f"--{extra} needs {error.name or module}",
            f"Install the extra crftag[{extra}]: in a clone, pip install '.[{extra}]'",
        ) from None


def first_sentence(error: BaseException) -> str:
    """Return the start of a library's message, which may run to paragraphs."""
    line = str(error).strip().partition("\n")[0]
    return line.partition(". ")[0].rstrip(".") or type(error).__name__


class Repository:
    """A model's folder, or else its repository on the hub, read through the hub's cache.

    extra: the extra to name if the hub's client is missing.
    revision: the commit, branch or tag to read. The first file found makes it a commit.
    """

    def __init__(self, name: str, extra: str, revision: str | None = None) -> None:
        self.name, self._extra = name, extra
        self.is_folder = os.path.isdir(name)
        self.revision = None if self.is_folder else revision
        if not self.is_folder and (os.path.exists(name) or not _HUB_NAME.fullmatch(name)):
            raise ModelError("no such folder", "Check the path.", name)

    def find(self, file_name: str) -> Path | None:
        """Return one of the model's files, downloaded if need be, or None if it has none such."""
        if self.is_folder:
            path = Path(self.name, file_name)
            return path if path.is_file() else None
        found = self._fetch(file_name)
        if found is not None:
            # The cache keeps it as snapshots/COMMIT/FILE.
            self.revision = found.parents[file_name.count("/")].name
        return found

    def file(self, file_name: str) -> Path:
        if found := self.find(file_name):
            return found
        raise ModelError(
            f"the model has no {file_name}",
            "Give a Hugging Face model, as save_pretrained of transformers writes it.",
            self.name,
        )

    def json(self, file_name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.file(file_name).read_bytes()))
        except ModelError:
            raise
        except (TypeError, ValueError):
            problem = f"{file_name} is not a JSON object"
            raise ModelError(problem, "Download the model again.", self.name) from None

    def weights(self) -> list[Path]:
        """Return the safetensors files that hold the model's weights."""
        if whole := self.find("model.safetensors"):
            return [whole]
        if self.find(index := "model.safetensors.index.json"):
            shards = set(self.json(index).get("weight_map", {}).values())
            return [self.file(os.path.basename(shard)) for shard in sorted(shards)]
        raise ModelError(
            "the model has no model.safetensors, and crftag loads no pickle such as "
            "pytorch_model.bin",
            "If you trust it, load it with transformers and give the folder of save_pretrained.",
            self.name,
        )

    def _fetch(self, file_name: str) -> Path | None:
        hub = require("huggingface_hub", self._extra)
        place = {"repo_id": self.name, "filename": file_name, "revision": self.revision}
        try:
            cached = hub.try_to_load_from_cache(**place)
            if cached is not None:  # A path, or a mark that the hub has no such file.
                return Path(cached) if isinstance(cached, str) else None
            size = hub.hf_hub_download(**place, dry_run=True).file_size or 0
            amount = f"{size / 1e6:,.0f} MB" if size >= 1e6 else f"{size // 1000 + 1} kB"
            notices.announce(f"Downloading {file_name} of {self.name} ({amount}).")
            if notices.quiet:
                hub.utils.disable_progress_bars()
            return Path(hub.hf_hub_download(**place))
        except Exception as error:  # The client lets through those of its HTTP library, too.
            cause = error.__cause__ or error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if isinstance(error, hub.errors.RevisionNotFoundError):
                problem = f"the hub no longer has revision {self.revision}"
                raise ModelError(problem, "Give a folder with a copy.", self.name) from None
            if isinstance(error, hub.errors.RemoteEntryNotFoundError) or (
                status == 404 and self.revision is not None
            ):
                return None
            if status in (401, 403, 404) or isinstance(error, hub.errors.HFValidationError):
                raise self._unknown() from None
            raise ModelError(
                f"cannot download {file_name} from the Hugging Face hub ({first_sentence(cause)})",
                "Check the network, or give a folder with a copy of the model.",
                self.name,
            ) from None

    def _unknown(self) -> ModelError:
        return ModelError(
            "no such folder, and the Hugging Face hub gives no model of this name",
            "Check the name, which is like distilbert/distilroberta-base. "
            "For a private or gated model, run hf auth login.",
            self.name,
        )
