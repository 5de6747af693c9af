"""What converting SmolLM2, SmolLM3 or Granite 3 takes."""

from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from react_agent.providers.local.convert import Conversion, add_tokenizer, splitter_steps
from react_agent.support.language import phrase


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


class ChatConversion(Conversion):
    supported = phrase("chat models built like SmolLM2, SmolLM3 or Granite 3")

    def _check(self) -> gguf.MODEL_ARCH:
        _check_architecture(self._config)
        self._family = _FAMILIES[self._config["model_type"]]
        self._tokenizer = self._read("tokenizer.json")
        _check_tokenizer(self._tokenizer, self._family.splitter_steps)
        self._template = self._read_template()
        return self._family.architecture

    def _read_template(self) -> str:
        path = self._folder / "chat_template.jinja"
        if path.is_file():
            return path.read_text(encoding="utf-8")
        template = self._read("tokenizer_config.json").get("chat_template")
        if isinstance(template, str):
            return template
        raise ValueError("it has no chat template, so it is not an instruct model")

    def _describe(self, out: gguf.GGUFWriter) -> None:
        _add_architecture(out, self._config)
        out.add_tokenizer_pre(self._family.splitter)
        add_tokenizer(out, self._tokenizer, self._config)
        out.add_add_bos_token(False)
        out.add_chat_template(self._template)

    def _arranged(self, key: str, weight: NDArray[np.float32]) -> NDArray[np.float32]:
        """Transformers keeps the halves of a head's rotary pairs apart, and llama.cpp together."""
        heads = self._config["num_attention_heads"]
        if key.endswith("k_proj.weight"):
            heads = self._config.get("num_key_value_heads") or heads
        elif not key.endswith("q_proj.weight"):
            return weight
        return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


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
        raise ValueError(phrase("its architecture is {!r}", config.get("model_type")))
    for feature in ("attention_bias", "mlp_bias", "rope_interleaved", "quantization_config"):
        if config.get(feature):
            raise ValueError(phrase("its architecture uses {}", feature))
    if config.get("hidden_act", "silu") != "silu":
        raise ValueError(phrase("its architecture uses {!r}", config["hidden_act"]))
    if _rope(config)["rope_type"] not in (None, "default"):
        raise ValueError("its architecture uses rope_scaling")


def _check_tokenizer(tokenizer: dict[str, Any], usual_steps: list[str]) -> None:
    """llama.cpp knows ways to split text only by name, and a wrong one silently spoils replies."""
    steps = splitter_steps(tokenizer)
    if steps != usual_steps or tokenizer["model"]["type"] != "BPE" or tokenizer.get("normalizer"):
        raise ValueError("its tokenizer is not the usual one for its architecture")


def _add_architecture(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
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
