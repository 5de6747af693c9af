"""Turns SmolLM2, SmolLM3 or Granite 3 from safetensors into a 4-bit GGUF file, without torch."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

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

INDEX = "model.safetensors.index.json"
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", INDEX)
"""The small files, which are enough to tell whether a model can be converted."""


class _Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    splitter: str  # llama.cpp's name for the way that text is split before it is tokenized.
    splitter_steps: list[str]  # The steps that tokenizer.json lists for that.


# The key is `model_type` in config.json.
_FAMILIES = {
    "llama": _Family(gguf.MODEL_ARCH.LLAMA, "smollm", ["Digits", "ByteLevel"]),
    "smollm3": _Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", ["Split", "ByteLevel"]),
    "granite": _Family(gguf.MODEL_ARCH.GRANITE, "refact", ["ByteLevel"]),
}


class _Tensor(NamedTuple):
    file: Path
    key: str  # in safetensors
    name: str  # in GGUF
    shape: tuple[int, ...]
    kind: Kind
    size: int


class Conversion:
    """A model to convert. Only its `SETTINGS` are read at first, to refuse an unsupported one."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name
        with self._explained():
            self._config = self._read("config.json")
            _check_architecture(self._config)
            self._family = _FAMILIES[self._config["model_type"]]
            self._tokenizer = self._read("tokenizer.json")
            _check_tokenizer(self._tokenizer, self._family.splitter_steps)
            self._template = self._read_template()
            self.weights = ["model.safetensors"]
            if (folder / INDEX).is_file():
                self.weights = sorted(set(self._read(INDEX)["weight_map"].values()))

    def write(self, path: Path) -> None:
        """Write the GGUF file. The caller holds the lock on `path`'s folder."""
        remove_drafts(path)
        architecture = gguf.MODEL_ARCH_NAMES[self._family.architecture]
        with (
            replacing(path) as draft,
            closing(gguf.GGUFWriter(draft, architecture)) as out,
            self._explained(),
        ):
            tensors = list(self._tensors())
            need_space(path.parent, sum(tensor.size for tensor in tensors))
            notice(f"Converting {self._name} to 4-bit GGUF. This is done once.")
            out.add_name(self._name)
            _add_architecture(out, self._config)
            out.add_tokenizer_pre(self._family.splitter)
            _add_tokenizer(out, self._tokenizer, self._config)
            out.add_chat_template(self._template)
            _write_tensors(out, tensors, self._config)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
            cause = f"its files lack {error}" if isinstance(error, KeyError) else error
            raise UsageError(
                f"Cannot convert {self._name}: {cause}. Only whole chat models built like SmolLM2, "
                "SmolLM3 or Granite 3 are converted from safetensors. "
                "For any other, name a GGUF file or repository."
            ) from error

    def _file(self, name: str) -> Path:
        path = self._folder / name
        if not path.is_file():
            raise ValueError(f"it has no {name}")
        return path

    def _read(self, name: str) -> Any:
        try:
            return json.loads(self._file(name).read_bytes())
        except json.JSONDecodeError as error:
            raise ValueError(f"{name} is not JSON") from error

    def _read_template(self) -> str:
        path = self._folder / "chat_template.jinja"
        if path.is_file():
            return path.read_text(encoding="utf-8")
        template = self._read("tokenizer_config.json").get("chat_template")
        if isinstance(template, str):
            return template
        raise ValueError("it has no chat template, so it is not an instruct model")

    def _tensors(self) -> Iterator[_Tensor]:
        layers = self._config["num_hidden_layers"]
        names = gguf.get_tensor_name_map(self._family.architecture, layers)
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
                    raise ValueError(f"it has an unknown tensor, {key!r}")
                kind = Kind.Q4_0 if name.startswith("blk.") else Kind.Q8_0
                if len(shape) == 1 or shape[-1] % 32:  # quantised rows are blocks of 32
                    kind = Kind.F32
                size = math.prod(gguf.quant_shape_to_byte_shape(shape, kind))
                yield _Tensor(file, key=key, name=name, shape=tuple(shape), kind=kind, size=size)


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """The RoPE settings. Transformers 5 keeps them under one key, and earlier versions two."""
    scaling = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {
        "rope_theta": config.get("rope_theta", 10_000),
        "rope_type": scaling.get("type"),
        **scaling,
    }


def _check_architecture(config: dict[str, Any]) -> None:
    if config.get("model_type") not in _FAMILIES:
        raise ValueError(f"its architecture is {config.get('model_type')!r}")
    for feature in ("attention_bias", "mlp_bias", "rope_interleaved", "quantization_config"):
        if config.get(feature):
            raise ValueError(f"its architecture uses {feature}")
    if config.get("hidden_act", "silu") != "silu":
        raise ValueError(f"its architecture uses {config['hidden_act']!r}")
    if _rope(config)["rope_type"] not in (None, "default"):
        raise ValueError("its architecture uses rope_scaling")


def _check_tokenizer(tokenizer: dict[str, Any], usual_steps: list[str]) -> None:
    """llama.cpp knows ways to split text only by name, and a wrong one silently spoils replies."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = [step.get("type") for step in splitter.get("pretokenizers", [splitter])]
    if steps != usual_steps or tokenizer["model"]["type"] != "BPE" or tokenizer.get("normalizer"):
        raise ValueError("its tokenizer is not the usual one for its architecture")


def _add_architecture(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads)
    out.add_head_count_kv(config.get("num_key_value_heads") or heads)
    out.add_key_length(head_size)
    out.add_value_length(head_size)
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(_rope(config)["rope_theta"])
    out.add_rope_dimension_count(head_size)
    if config["model_type"] == "granite":
        out.add_attention_scale(config["attention_multiplier"])
        out.add_embedding_scale(config["embedding_multiplier"])
        out.add_residual_scale(config["residual_multiplier"])
        out.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(out: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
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
    out.add_add_bos_token(False)


def _write_tensors(out: gguf.GGUFWriter, tensors: list[_Tensor], config: dict[str, Any]) -> None:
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
            out.write_tensor_data(gguf.quantize(_load(tensor, config), tensor.kind))
            bar.update(tensor.size)


def _load(tensor: _Tensor, config: dict[str, Any]) -> NDArray[np.float32]:
    with safe_open(tensor.file, "numpy") as weights:
        weight: NDArray[np.float32] = weights.get_tensor(tensor.key).astype(np.float32)
    heads = config["num_attention_heads"]
    if tensor.key.endswith("k_proj.weight"):
        heads = config.get("num_key_value_heads") or heads
    elif not tensor.key.endswith("q_proj.weight"):
        return weight
    # Transformers keeps the halves of a head's rotary pairs apart. llama.cpp keeps them together.
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
