"""Runs an encoder on ONNX Runtime, having converted it if the cache has no conversion yet."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from crftag import notices
from crftag.errors import ModelError
from crftag.features.pretrained.checkpoint import Checkpoint
from crftag.features.pretrained.hub import first_sentence, require
from crftag.features.pretrained.pieces import Splitter
from crftag.kernels.arrays import Floats

# Raised when conversion changes, so that earlier conversions are not used.
_CONVERSION = 1
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
_GPU_BATCH_PIECES = 8192


def cache_folder() -> Path:
    default = require("platformdirs", "encoder").user_cache_dir("crftag")
    return Path(os.environ.get("CRFTAG_CACHE") or default, "encoders")


class Engine:
    """The network up to a layer: in 8 bits on a CPU, and in single precision on a GPU.

    window: how many pieces of text it reads at once.
    """

    def __init__(self, checkpoint: Checkpoint, layer: int) -> None:
        runtime = require("onnxruntime", "encoder")
        gpus = [name for name in runtime.get_available_providers() if name in _GPU_PROVIDERS]
        self.on_gpu = False
        if gpus:
            runtime.preload_dlls()
            self._open(runtime, _converted(checkpoint, layer, int8=False), gpus)
            self.on_gpu = self._session.get_providers()[0] in gpus
        if not self.on_gpu:
            self._open(runtime, _converted(checkpoint, layer, int8=True), [])
        self.splitter = Splitter(self.tokenizer)

    def _open(self, runtime: Any, folder: Path, gpus: list[str]) -> None:
        tokenizers = require("tokenizers", "encoder")
        options, providers = runtime.SessionOptions(), [*gpus, "CPUExecutionProvider"]
        options.intra_op_num_threads = 1  # Threads take a window each, which scales better.
        options.enable_mem_pattern = False  # It would keep a plan for every length of sentence.
        options.log_severity_level = 4
        try:
            sizes = json.loads((folder / "sizes.json").read_text())
            self.window, self.width = int(sizes["window"]), int(sizes["width"])
            self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._session = runtime.InferenceSession(folder / "network.onnx", options, providers)
        except Exception as error:  # Neither library's errors have a narrower base.
            raise ModelError(
                f"cannot open the converted encoder ({first_sentence(error)})",
                "Delete this folder, and crftag will convert it again.",
                str(folder),
            ) from error

    def run(self, windows: Sequence[list[int]], threads: int) -> Iterator[tuple[int, Floats]]:
        """Yield the number of each window of piece ids, and the vectors of its pieces."""
        opening, closing = self.splitter.opening, self.splitter.closing

        def run_batch(numbers: list[int]) -> list[tuple[int, Floats]]:
            ids = np.array([opening + windows[number] + closing for number in numbers], np.int64)
            vectors = self._session.run(None, {"ids": ids})[0]
            inner = vectors[:, len(opening) : ids.shape[1] - len(closing)]
            return list(zip(numbers, inner, strict=True))

        batches = self._batches(windows)
        with ThreadPoolExecutor(1 if self.on_gpu else threads, "crftag-encoder") as pool:
            for results in pool.map(run_batch, batches):
                yield from results

    def _batches(self, windows: Sequence[list[int]]) -> list[list[int]]:
        """Nothing is padded: a GPU takes windows of one length together, and a CPU each alone.

        In 8 bits all of a batch shares one scale, so a vector would depend on the other sentences.
        """
        if not self.on_gpu:
            return [[number] for number in range(len(windows))]
        by_length = defaultdict(list)
        for number, ids in enumerate(windows):
            by_length[len(ids)].append(number)
        return [
            numbers[start : start + _GPU_BATCH_PIECES // length]
            for length, numbers in by_length.items()
            for start in range(0, len(numbers), _GPU_BATCH_PIECES // length)
        ]


def _converted(checkpoint: Checkpoint, layer: int, int8: bool) -> Path:
    precision = "int8" if int8 else "float32"
    folder = cache_folder() / f"{checkpoint.files_digest}-{layer}-{precision}-v{_CONVERSION}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.is_dir():
        return folder
    # Workers on one machine all come here at once, and one conversion serves them all.
    with require("filelock", "encoder").FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            notices.announce(f"Converting {checkpoint.name} for ONNX Runtime, once, in {folder}.")
            for library in ("torch", "transformers", "onnxscript"):
                require(library, "encoder")
            from crftag.features.pretrained.export import export

            draft = Path(tempfile.mkdtemp(prefix=f"{folder.name}.", dir=folder.parent))
            try:
                export(checkpoint, layer, int8, draft)
                draft.chmod(folder.parent.stat().st_mode)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
