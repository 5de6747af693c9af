"""An embedding model that knows a few synonyms, so that the real engine runs with no download."""

import json

import gguf
import numpy as np
import safetensors.numpy

WIDTH = 32
SYNONYMS = [("car", "automobile"), ("doctor", "physician"), ("salary", "wages")]


def embedder_files():
    """A two-layer ModernBERT, by file name. A text's vector is the mean of its known words'."""
    space = "Ġ"
    byte_tokens = [*gguf.vocab.bytes_to_unicode().values(), space * 2]
    meanings = {
        before + word: meaning
        for meaning, words in enumerate(SYNONYMS, 1)
        for word in words
        for before in ("", space)
    }
    tokens = [*byte_tokens, *meanings]
    start, end = len(tokens), len(tokens) + 1
    vectors = np.zeros((end + 1, WIDTH))
    for token, meaning in meanings.items():
        vectors[tokens.index(token), 2 * meaning : 2 * meaning + 2] = 1, -1
    vectors[end, :2] = 1, -1  # so that no text's vector is zero
    nothing = np.zeros((WIDTH, WIDTH))
    weights = {
        "embeddings.tok_embeddings": vectors,
        "embeddings.norm": np.ones(WIDTH),
        "layers.1.attn_norm": np.ones(WIDTH),
        "final_norm": np.ones(WIDTH),
    }
    # The second layer does nothing, but llama.cpp needs one with a sliding window.
    for layer, output in enumerate([np.eye(WIDTH), nothing]):
        weights |= {
            f"layers.{layer}.attn.Wqkv": np.vstack([nothing, nothing, np.eye(WIDTH)]),
            f"layers.{layer}.attn.Wo": output,
            f"layers.{layer}.mlp_norm": np.ones(WIDTH),
            f"layers.{layer}.mlp.Wi": np.vstack([nothing, nothing]),
            f"layers.{layer}.mlp.Wo": nothing,
        }
    config = {
        "model_type": "modernbert",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 2,
        "num_attention_heads": 1,
        "max_position_embeddings": 512,
        "norm_eps": 1e-5,
        "hidden_activation": "silu",
        "global_rope_theta": 150_000.0,
        "local_rope_theta": 160_000.0,
        "local_attention": 128,
        "global_attn_every_n_layers": 3,
        "vocab_size": len(vectors),
        "bos_token_id": start,
        "eos_token_id": end,
    }
    tokenizer = {
        "model": {
            "vocab": {token: number for number, token in enumerate(tokens)},
            "merges": [[space, space]],
        },
        "added_tokens": [
            {"id": start, "content": "<|start|>", "special": True},
            {"id": end, "content": "<|end|>", "special": True},
        ],
        "pre_tokenizer": {"pretokenizers": [{"type": "Split"}, {"type": "ByteLevel"}]},
    }
    tensors = {f"{name}.weight": each.astype(np.float32) for name, each in weights.items()}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "1_Pooling/config.json": b'{"pooling_mode_cls_token": true}',
        "model.safetensors": safetensors.numpy.save(tensors),
    }


def write_embedder(folder):
    for name, data in embedder_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
