"""Turns a model from safetensors into a GGUF file, without torch: what all kinds have in common."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from react_agent.errors import UsageError
from react_agent.providers.local.console import notice, progress
from react_agent.providers.local.files import need_space, remove_drafts
from react_agent.support.atomic import replacing
from react_agent.support.language import phrase

INDEX = "model.safetensors.index.json"
POOLING = "1_Pooling/config.json"
SETTINGS = (
    *("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *(INDEX, POOLING),
)
"""The small files, which are enough to tell whether a model can be converted."""


class _Tensor(NamedTuple):
    file: Path
    key: str  # in safetensors
    name: str  # in GGUF
    shape: tuple[int, ...]
    kind: Kind
    size: int


class Conversion(ABC):
    """A model to convert. Only its `SETTINGS` are read at first, to refuse an unsupported one."""

    supported: ClassVar[str]  # the models that can be converted, in words

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name
        with self._explained():
            self._config = self._read("config.json")
            self._architecture = self._check()
            self.weights = ["model.safetensors"]
            if (folder / INDEX).is_file():
                self.weights = sorted(set(self._read(INDEX)["weight_map"].values()))

    @abstractmethod
    def _check(self) -> gguf.MODEL_ARCH:
        """Read the other settings, and name the architecture. A `ValueError` refuses the model."""

    @abstractmethod
    def _describe(self, out: gguf.GGUFWriter) -> None:
        """Add all but the tensors."""

    def _arranged(self, key: str, weight: NDArray[np.float32]) -> NDArray[np.float32]:
        """A tensor in the order that llama.cpp expects."""
        return weight

    def write(self, path: Path, quant: str) -> None:
        """Write the GGUF file, as Q4_0 or Q8_0. The caller holds the lock on `path`'s folder."""
        remove_drafts(path)
        architecture = gguf.MODEL_ARCH_NAMES[self._architecture]
        with (
            replacing(path) as draft,
            closing(gguf.GGUFWriter(draft, architecture)) as out,
            self._explained(),
        ):
            tensors = list(self._tensors(quant))
            need_space(path.parent, sum(tensor.size for tensor in tensors))
            notice(phrase("Converting {} to {}-bit GGUF. This is done once.", self._name, quant[1]))
            out.add_name(self._name)
            out.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant}"])
            self._describe(out)
            self._write_tensors(out, tensors)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
            cause = phrase("its files lack {}", error) if isinstance(error, KeyError) else error
            raise UsageError(
                phrase(
                    "Cannot convert {}: {}. Only whole {} are converted from safetensors. "
                    "For any other, name a GGUF file or repository.",
                    self._name,
                    cause,
                    self.supported,
                )
            ) from error

    def _file(self, name: str) -> Path:
        path = self._folder / name
        if not path.is_file():
            raise ValueError(phrase("it has no {}", name))
        return path

    def _read(self, name: str) -> Any:
        try:
            return json.loads(self._file(name).read_bytes())
        except json.JSONDecodeError as error:
            raise ValueError(phrase("{} is not JSON", name)) from error

    def _tensors(self, quant: str) -> Iterator[_Tensor]:
        layers = self._config["num_hidden_layers"]
        names = gguf.get_tensor_name_map(self._architecture, layers)
        unused: tuple[str, ...] = ("inv_freq",)
        if self._config.get("tie_word_embeddings"):  # The input matrix serves for the output too.
            unused += ("lm_head.weight",)
        for file in map(self._file, self.weights):
            with safe_open(file, "numpy") as weights:
                keys = weights.keys()
                shapes = {key: weights.get_slice(key).get_shape() for key in keys}
            for key, shape in shapes.items():
                if key.endswith(unused):
                    continue
                name = names.get_name(key, try_suffixes=(".weight",))
                if not name:
                    raise ValueError(phrase("it has an unknown tensor, {!r}", key))
                kind = Kind[quant] if name.startswith("blk.") else Kind.Q8_0
                if len(shape) == 1 or shape[-1] % 32:  # quantised rows are blocks of 32
                    kind = Kind.F32
                size = math.prod(gguf.quant_shape_to_byte_shape(shape, kind))
                yield _Tensor(file, key=key, name=name, shape=tuple(shape), kind=kind, size=size)

    def _write_tensors(self, out: gguf.GGUFWriter, tensors: list[_Tensor]) -> None:
        """The header goes first, so that only one tensor at a time need be in memory."""
        for tensor in tensors:
            out.add_tensor_info(
                tensor.name, tensor.shape, np.dtype(np.float32), tensor.size, tensor.kind
            )
        out.write_header_to_file()
        out.write_kv_data_to_file()
        out.write_ti_data_to_file()
        with progress("Converting", sum(tensor.size for tensor in tensors)) as bar:
            for tensor in tensors:
                with safe_open(tensor.file, "numpy") as weights:
                    weight = weights.get_tensor(tensor.key).astype(np.float32)
                weight = self._arranged(tensor.key, weight)
                out.write_tensor_data(gguf.quantize(weight, tensor.kind))
                bar.update(tensor.size)


def splitter_steps(tokenizer: dict[str, Any]) -> list[str]:
    """The steps by which tokenizer.json splits text before it is tokenized."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    return [step.get("type") for step in splitter.get("pretokenizers", [splitter])]


def add_tokenizer(out: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    known = {
        index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()
    }
    for token in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        known[token["id"]] = token["content"], kind
    # The embedding matrix may have more rows than there are tokens.
    size = config.get("vocab_size", len(known))
    tokens = [known.get(index, (f"[PAD{index}]", gguf.TokenType.UNUSED)) for index in range(size)]
    end = config["eos_token_id"]
    out.add_tokenizer_model("gpt2")
    out.add_token_list([text for text, _ in tokens])
    out.add_token_types([kind for _, kind in tokens])
    merges = tokenizer["model"]["merges"]
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(end[0] if isinstance(end, list) else end)
