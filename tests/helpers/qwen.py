"""Qwen's tokenizer, from the vocabulary that the dashscope package holds."""

import base64
from functools import cache
from importlib.resources import files

import tiktoken

SPECIAL_TOKENS = [
    "<|im_start|>",
    "<|im_end|>",
    "<|endoftext|>",
    "<tool_call>",
    "</tool_response>",
    "<think>",
]
# How it cuts a text before it looks the pieces up. Each digit stands alone.
_PIECES = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


@cache
def qwen_tokenizer():
    vocabulary = next(files("dashscope").rglob("qwen.tiktoken")).read_text().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, vocabulary)}
    special = {token: len(ranks) + n for n, token in enumerate(SPECIAL_TOKENS)}
    return tiktoken.Encoding("qwen", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens=special)
