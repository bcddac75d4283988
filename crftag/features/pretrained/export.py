"""Converts the lower layers of a transformers encoder to ONNX, once for each encoder.

Only this module uses PyTorch and transformers. Tagging with a converted encoder imports neither.
"""

from __future__ import annotations

import json
import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from crftag.errors import ModelError
from crftag.features.pretrained import sample
from crftag.features.pretrained.checkpoint import Checkpoint, not_an_encoder
from crftag.features.pretrained.hub import first_sentence
from crftag.features.pretrained.pieces import Splitter

# Attention takes time in the square of the window, so longer ones are not used even if allowed.
MAX_WINDOW = 512
# Without VNNI, x86 adds pairs of products in 16 bits, which weights of 7 bits cannot overflow.
_LARGEST_WEIGHT = 63


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """A linear layer in 8 bits, as x·W = (x / s)·(s W): the method known as SmoothQuant.

    A few of an encoder's activations are far larger than the rest, and would use up the 8 bits.
    s = √(max |x| / max |W|), for each input, shares that range between activations and weights.
    """

    def __init__(self, linear: torch.nn.Linear, largest_inputs: torch.Tensor) -> None:
        super().__init__()
        weights = linear.weight.detach().T
        ratios = largest_inputs.clamp(min=1e-2) / weights.abs().amax(1).clamp(min=1e-4)
        smoothing = ratios.sqrt()
        weights = weights * smoothing[:, None]
        scales = weights.abs().amax(0).clamp(min=1e-12) / _LARGEST_WEIGHT
        self.register_buffer("factors", 1 / smoothing)
        self.register_buffer("integers", (weights / scales).round().to(torch.int8).contiguous())
        self.register_buffer("scales", scales)
        self.bias, self.width = linear.bias, linear.out_features

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        product = torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            [inputs * self.factors, self.integers, self.scales],
            dtype=inputs.dtype,
            shape=(*inputs.shape[:-1], self.width),
            version=1,
        )
        return product if self.bias is None else product + self.bias


class LowerLayers(torch.nn.Module):  # type: ignore[misc]
    """From piece ids (B, N) to the vectors (B, N, D) after a layer. Export drops those above it."""

    def __init__(self, model: Any, layer: int) -> None:
        super().__init__()
        self.model, self.layer = model, layer

    def forward(self, ids: torch.Tensor) -> Any:
        return self.model(input_ids=ids, output_hidden_states=True).hidden_states[self.layer]


def _quantize(network: LowerLayers, texts: list[list[int]]) -> None:
    """Replace the linear layers, having measured their inputs on some texts."""
    largest: dict[Any, torch.Tensor] = {}

    def note(linear: Any, inputs: tuple[torch.Tensor]) -> None:
        found = inputs[0].abs().flatten(0, -2).amax(0)
        largest[linear] = torch.maximum(found, largest.get(linear, found))

    linears = {n: each for n, each in network.named_modules() if type(each) is torch.nn.Linear}
    for linear in linears.values():
        linear.register_forward_pre_hook(note)
    for ids in texts:
        network(torch.tensor([ids]))
    for name, linear in linears.items():
        if linear in largest:
            network.set_submodule(name, Int8Linear(linear, largest[linear]))


def export(checkpoint: Checkpoint, layer: int, int8: bool, folder: Path) -> None:
    """Write network.onnx, tokenizer.json and sizes.json to a folder."""
    try:
        with _silence(), torch.no_grad():
            _export(checkpoint, layer, int8, folder)
    except (ModelError, MemoryError):
        raise
    except Exception as error:  # Each architecture has its own ways to refuse.
        if isinstance(error, OSError) and error.errno:
            raise
        raise not_an_encoder(checkpoint.name, first_sentence(error)) from error


def _export(checkpoint: Checkpoint, layer: int, int8: bool, folder: Path) -> None:
    safely = {"local_files_only": True, "trust_remote_code": False}
    model, report = transformers.AutoModel.from_pretrained(
        checkpoint.folder,
        use_safetensors=True,
        dtype=torch.float32,
        attn_implementation="eager",
        output_loading_info=True,
        **safely,
    )
    # transformers would fill these with random numbers.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise not_an_encoder(checkpoint.name, f"its weights lack {missing[0]}")
    if (checkpoint.folder / "tokenizer.json").is_file():
        shutil.copyfile(checkpoint.folder / "tokenizer.json", folder / "tokenizer.json")
    else:
        built = transformers.AutoTokenizer.from_pretrained(checkpoint.folder, **safely)
        built.backend_tokenizer.save(str(folder / "tokenizer.json"))
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if tokenizer.get_vocab_size() > model.config.vocab_size:
        raise not_an_encoder(checkpoint.name, "its tokenizer has more pieces than its network")
    splitter = Splitter(tokenizer)

    # RoBERTa and its kin number positions from 2.
    positions = min(getattr(model.config, "max_position_embeddings", 1 << 30) - 2, MAX_WINDOW)
    window = positions - len(splitter.opening) - len(splitter.closing)
    texts = [
        splitter.opening + list(chain(*splitter.split(tokens)))[:window] + splitter.closing
        for tokens in sample.SENTENCES
    ]
    network = LowerLayers(model, layer).eval()
    example = torch.tensor([texts[0]] * 2)
    width = network(example).shape[-1]
    if int8:
        _quantize(network, texts)
    torch.onnx.export(
        network,
        (example,),
        folder / "network.onnx",
        input_names=["ids"],
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},),
        dynamo=True,
        verbose=False,
    )
    (folder / "sizes.json").write_text(json.dumps({"window": window, "width": width}))


@contextmanager
def _silence() -> Iterator[None]:
    """Hide the libraries' reports on unused heads and their own deprecations."""
    disabled, bars = logging.root.manager.disable, transformers.logging.is_progress_bar_enabled()
    logging.disable(logging.ERROR)
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
        if bars:
            transformers.logging.enable_progress_bar()
