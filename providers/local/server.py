"""The engine's own process: llama.cpp's server, for as long as stdin stays open.

It reads its settings as one line of JSON, which keeps the key out of the process list, and writes
back its address. It is run by path and imports nothing of ours.
"""

import json
import os
import sys
from typing import Any


def _start(path: str, purpose: str, key: str, context: int, threads: int, prompts: str) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]  # without one, any web page could use the server
    params.ui = False
    params.verbosity = 1  # errors only
    params.n_ctx = context  # the server lowers it to the model's own
    params.n_parallel = 1  # requests queue, and each has the whole context
    params.warmup = False
    if len(xllamacpp.get_device_info()) == 1:  # only the CPU
        params.fit_params = False  # there is no GPU memory to plan for
        # On a CPU, flash attention makes generating slower.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    if purpose == "embedding":
        _set_for_embedding(params, threads)
    else:
        _set_for_chat(params, threads, prompts)
    return xllamacpp.Server(params)


def _set_for_embedding(params: Any, threads: int) -> None:
    params.embedding = True
    params.n_batch = params.n_ubatch = params.n_ctx  # a text is read in one piece
    params.cache_ram_mib = 0
    # It works in the background, so it gives way to a chat model and to the user's programs.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = max(1, threads // 2)
    if hasattr(os, "nice"):
        os.nice(5)


def _set_for_chat(params: Any, threads: int, prompts: str) -> None:
    import xllamacpp

    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.n_batch = params.n_ubatch = 256  # a hang-up is noticed only between batches
    params.cache_prompt = True
    params.cache_ram_mib = 2048  # for the prefixes of conversations that take turns
    params.slot_save_path = prompts
    # Replies are mostly labels and copied words, so guessing three tokens from the prompt pays.
    params.speculative.types = [
        xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
    ]
    params.speculative.ngram_simple.size_n = 2
    params.speculative.ngram_simple.size_m = 3


if __name__ == "__main__":
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever llama.cpp prints belongs in the log
    try:
        server = _start(**json.loads(sys.stdin.readline()))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    print(server.listening_address, file=to_parent, flush=True)
    sys.stdin.read()  # This returns when our parent ends, even if it is killed.
    os._exit(0)  # An orderly shutdown would wait for the request in hand.
