"""A GGUF model with random weights, so that the real llama.cpp can be tested with no download."""

import gguf
import numpy as np

WIDTH = 32
HEADS = 2
SPECIAL = ["<|im_start|>", "<|im_end|>"]
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def write_tiny_model(path):
    """Write a one-layer Llama that has a token for each byte, and return its path."""
    out = gguf.GGUFWriter(path, "llama")
    out.add_name("tiny")
    out.add_context_length(32768)
    out.add_embedding_length(WIDTH)
    out.add_feed_forward_length(WIDTH)
    out.add_block_count(1)
    out.add_head_count(HEADS)
    out.add_head_count_kv(HEADS)
    out.add_layer_norm_rms_eps(1e-5)
    out.add_rope_dimension_count(WIDTH // HEADS)
    _add_weights(out, _add_vocabulary(out))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return path


def _add_vocabulary(out):
    # GPT-2 spells each unprintable byte with a character from U+0100 up.
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    normal = [*map(chr, printable), *map(chr, range(0x100, 0x200 - len(printable))), "ĠĠ"]
    tokens = normal + SPECIAL
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types(
        [gguf.TokenType.NORMAL] * len(normal) + [gguf.TokenType.CONTROL] * len(SPECIAL)
    )
    out.add_token_merges(["Ġ Ġ"])  # llama.cpp wants at least one.
    out.add_bos_token_id(tokens.index("<|im_start|>"))
    out.add_eos_token_id(tokens.index("<|im_end|>"))
    out.add_add_bos_token(False)
    out.add_chat_template(CHATML)
    return len(tokens)


def _add_weights(out, vocabulary):
    random = np.random.default_rng(0)
    layer = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    rows = {"token_embd": vocabulary, "output": vocabulary}
    rows |= {f"blk.0.{name}": WIDTH for name in layer}
    for name, count in rows.items():
        out.add_tensor(f"{name}.weight", random.normal(0, 0.02, (count, WIDTH)).astype(np.float32))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        out.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
