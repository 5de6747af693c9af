"""What converting an embedding model of Granite's multilingual R2 family takes."""

from typing import NamedTuple

import gguf

from react_agent.providers.local.convert import POOLING, Conversion, add_tokenizer, splitter_steps
from react_agent.support.language import phrase


class _Splitter(NamedTuple):
    name: str  # llama.cpp's, for the way that text is split before it is tokenized
    adds_end_token: bool


# The key is the steps that tokenizer.json lists.
_SPLITTERS = {
    ("Split", "ByteLevel"): _Splitter("granite-embed-multi-97m", adds_end_token=True),
    ("Split",): _Splitter("granite-embed-multi-311m", adds_end_token=False),
}


class EmbeddingConversion(Conversion):
    supported = phrase("embedding models built like Granite Embedding Multilingual R2")

    def _check(self) -> gguf.MODEL_ARCH:
        if self._config.get("model_type") != "modernbert":
            raise ValueError(phrase("its architecture is {!r}", self._config.get("model_type")))
        if not self._read(POOLING)["pooling_mode_cls_token"]:
            raise ValueError("its vector is not that of the first token")
        self._tokenizer = self._read("tokenizer.json")
        steps = tuple(splitter_steps(self._tokenizer))
        if steps not in _SPLITTERS:
            raise ValueError("its tokenizer is not the usual one for its architecture")
        self._splitter = _SPLITTERS[steps]
        return gguf.MODEL_ARCH.MODERN_BERT

    def _describe(self, out: gguf.GGUFWriter) -> None:
        config = self._config
        out.add_context_length(config["max_position_embeddings"])
        out.add_embedding_length(config["hidden_size"])
        out.add_feed_forward_length(config["intermediate_size"])
        out.add_block_count(config["num_hidden_layers"])
        out.add_head_count(config["num_attention_heads"])
        out.add_layer_norm_eps(config["norm_eps"])
        out.add_string(f"{out.arch}.hidden_activation", config["hidden_activation"])
        out.add_rope_freq_base(config["global_rope_theta"])
        out.add_rope_freq_base_swa(config["local_rope_theta"])
        out.add_sliding_window(config["local_attention"])
        out.add_sliding_window_pattern(config["global_attn_every_n_layers"])
        out.add_causal_attention(False)
        out.add_pooling_type(gguf.PoolingType.CLS)
        out.add_tokenizer_pre(self._splitter.name)
        add_tokenizer(out, self._tokenizer, config)
        out.add_add_bos_token(True)
        out.add_add_eos_token(self._splitter.adds_end_token)
