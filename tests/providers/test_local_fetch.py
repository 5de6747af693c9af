"""Finding, downloading and converting models, against a stand-in for both hubs."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from react_agent.errors import RequestError, UnavailableError, UsageError

pytest.importorskip("xllamacpp")

import gguf
import ml_dtypes
import numpy as np
import safetensors.numpy

from react_agent.providers.local import search_model
from react_agent.providers.local.engine import Engine
from react_agent.providers.local.locate import DEFAULT, FALLBACK, locate
from react_agent.providers.local.purpose import Purpose
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import ModelServer
from tests.helpers.tiny_embedder import embedder_files
from tests.helpers.tiny_model import CHATML

MODEL = b"GGUF" + bytes(range(256)) * 400
COMMIT = "c0" * 20
PREPARE = """
import sys
from react_agent.providers.local.locate import locate
print(locate(sys.argv[1], ask=sys.argv[2:] != ["--yes"]))
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests.append((self.command, self.path, self.headers))
        route = unquote(url.path).removeprefix("/api/v1/models").removeprefix("/api/models")
        _, org, name, *rest = route.split("/")
        if (files := hub.repositories.get(f"{org}/{name}")) is None:
            self.send_error(404)
        elif not rest:
            siblings = [self.sibling(*file) for file in files.items()]
            self.send_json({"id": f"{org}/{name}", "sha": COMMIT, "siblings": siblings})
        elif rest == ["repo", "files"]:
            listed = [
                {"Path": path, "Size": len(data), "Type": "blob"} for path, data in files.items()
            ]
            self.send_json(
                {"Data": {"Files": [*listed, {"Path": "docs", "Size": 0, "Type": "tree"}]}}
            )
        else:
            self.send_file(
                files[parse_qs(url.query)["FilePath"][0] if url.query else "/".join(rest[2:])]
            )

    do_HEAD = do_GET

    def sibling(self, path, data):
        lfs = {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
        details = {"size": len(data), "lfs": lfs}
        return {"rfilename": path, **(details if self.server.lists_details else {})}

    def send_json(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def send_file(self, data):
        hub = self.server
        start = int(self.headers.get("range", "bytes=0-")[6:-1]) if hub.takes_ranges else 0
        self.send_response(hub.file_status or (206 if start else 200))
        self.send_header("x-repo-commit", COMMIT)
        self.send_header("etag", hashlib.sha256(data).hexdigest())
        self.send_header("content-length", str(len(data) - start))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(hub.damage(data)[start:])
            hub.sent.set()
            hub.may_close.wait(60)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.repositories, server.requests = {"org/repo": {"m-Q4_0.gguf": MODEL}}, []
        server.lists_details = server.takes_ranges = True
        server.file_status = None
        server.damage = lambda data: data
        server.sent, server.may_close = threading.Event(), threading.Event()
        server.may_close.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for variable in ("HF_ENDPOINT", "MODELSCOPE_ENDPOINT"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("REACT_AGENT_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_TOKEN", "hf_for_tests")
        monkeypatch.delenv("REACT_AGENT_HUB", raising=False)
        monkeypatch.chdir(tmp_path)
        yield server
        server.may_close.set()
        server.shutdown()


def find(name):
    return locate(str(name), ask=False)


def stored(pattern):
    return sorted(path.name for path in Path("home").rglob(pattern))


def downloads(hub, suffix):
    return [
        headers
        for method, path, headers in hub.requests
        if method == "GET" and path.endswith(suffix)
    ]


def start(*arguments, **pipes):
    pipes = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    } | pipes
    return subprocess.Popen([sys.executable, "-c", PREPARE, *arguments], text=True, **pipes)


def write_folder(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def safetensors_model(*, shards=1, tokenizer=(), **config):
    """A one-layer model's files, laid out as SmolLM2's. A matrix's row holds its own number."""
    config = {
        "model_type": "llama",
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
        "vocab_size": 260,
        "bos_token_id": 257,
        "eos_token_id": 258,
        "tie_word_embeddings": True,
    } | config
    tokens = [*gguf.vocab.bytes_to_unicode().values(), "ĠĠ"]
    tokenizer = {
        "model": {
            "type": "BPE",
            "vocab": {t: i for i, t in enumerate(tokens)},
            "merges": [["Ġ", "Ġ"]],
        },
        "added_tokens": [
            {"id": 257, "content": "<|im_start|>", "special": True},
            {"id": 258, "content": "<|im_end|>", "special": True},
        ],
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
    } | dict(tokenizer)
    layer = {
        "input_layernorm": (32,),
        "post_attention_layernorm": (32,),
        **{f"self_attn.{name}_proj": (32 if name in "qo" else 16, 32) for name in "qkvo"},
        **{
            f"mlp.{name}_proj": (32, 48) if name == "down" else (48, 32)
            for name in ("gate", "up", "down")
        },
    }
    shapes = {f"model.layers.0.{name}": shape for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": (260, 32), "model.norm": (32,), "lm_head": (260, 32)}
    weights = {
        f"{k}.weight": np.indices(shape)[0].astype(ml_dtypes.bfloat16)
        for k, shape in shapes.items()
    }
    places = {
        key: f"model-{i % shards}.safetensors".replace("-0", "") for i, key in enumerate(weights)
    }
    settings = {
        "config": config,
        "tokenizer": tokenizer,
        "tokenizer_config": {"chat_template": CHATML},
    }
    if shards > 1:
        settings["model.safetensors.index"] = {"weight_map": places}
    return {f"{name}.json": json.dumps(value).encode() for name, value in settings.items()} | {
        file: safetensors.numpy.save({key: weights[key] for key in weights if places[key] == file})
        for file in set(places.values())
    }


@pytest.mark.parametrize("lists_details", [True, False])
def test_a_model_is_announced_downloaded_and_then_needs_no_network(hub, capsys, lists_details):
    hub.lists_details = lists_details
    path = find("org/repo")
    assert path.read_bytes() == MODEL
    assert capsys.readouterr() == ("", f"Downloading org/repo (102 kB) to {path.parent}\n")
    assert downloads(hub, ".gguf")[0]["authorization"] == "Bearer hf_for_tests"
    hub.requests.clear()
    assert find("org/repo") == find("org/repo:q4_0") == find("org/repo/m-Q4_0.gguf") == path
    assert not hub.requests


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("org/repo", ["m.Q4_K_M.gguf"]),
        ("org/repo:f16", ["m.F16.gguf"]),
        ("org/repo/m.Q2_K.gguf", ["m.Q2_K.gguf"]),
        ("org/repo:Q8_0", ["m.Q8_0-00001-of-00002.gguf", "m.Q8_0-00002-of-00002.gguf"]),
    ],
)
def test_only_the_chosen_quantisation_is_downloaded(hub, name, expected):
    quants = ["F16", "BF16", "Q2_K", "Q4_0", "Q4_K_M", "Q4_K_S"]
    names = [f"m.{quant}.gguf" for quant in quants] + [
        f"8/m.Q8_0-0000{i}-of-00002.gguf" for i in (1, 2)
    ]
    hub.repositories["org/repo"] = dict.fromkeys(
        [*names, "mmproj-f16.gguf", "../Q4_K_M.gguf"], MODEL
    )
    assert find(name).name == expected[0]
    assert stored("*.gguf") == expected


def test_a_missing_quantisation_lists_those_on_offer():
    with pytest.raises(UsageError, match=r"no Q8_0\. It has m-Q4_0\.gguf"):
        find("org/repo:Q8_0")


def test_modelscope_is_chosen_by_a_variable_and_never_sent_the_other_hubs_token(hub, monkeypatch):
    monkeypatch.setenv("REACT_AGENT_HUB", "modelscope")
    assert find("org/repo").read_bytes() == MODEL
    assert [path for _, path, headers in hub.requests if "authorization" not in headers] == [
        "/api/v1/models/org/repo/repo/files?Revision=master&Recursive=True",
        "/api/v1/models/org/repo/repo?Revision=master&FilePath=m-Q4_0.gguf",
    ]


def test_a_failed_download_names_the_ways_out(monkeypatch):
    with pytest.raises(RequestError, match=r"HTTP 404.*HF_ENDPOINT.*modelscope"):
        find("org/other")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(
            UnavailableError, match=rf"{DEFAULT}.*HF_ENDPOINT.*modelscope"
        ) as caught:
            find("")
    assert "secret" not in str(caught.value)


def test_the_fallback_is_remembered_until_the_default_is_fetched_by_name(hub, capsys):
    hub.repositories[FALLBACK] = safetensors_model()
    path = find("")
    assert f"so the default model is {FALLBACK}" in capsys.readouterr().err
    hub.repositories[DEFAULT] = {"qwen-q4_k_m.gguf": MODEL}
    hub.requests.clear()
    assert find("") == path
    assert (hub.requests, capsys.readouterr().err) == ([], "")
    assert find(DEFAULT) == find("") != path


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_modelscope_download_is_no_model_and_carries_on_later(
    hub, monkeypatch, takes_ranges
):
    monkeypatch.setenv("REACT_AGENT_HUB", "modelscope")
    hub.takes_ranges, hub.damage = takes_ranges, lambda data: data[:5000]
    with pytest.raises(UnavailableError):
        find("org/repo")
    assert stored("*.gguf") == []
    hub.damage = lambda data: data
    assert find("org/repo").read_bytes() == MODEL
    assert downloads(hub, ".gguf")[-1]["range"] == "bytes=5000-"


def test_a_dropped_connection_is_carried_on(hub):
    model = MODEL * 120  # the library keeps what it has read in blocks of 10 MiB
    hub.repositories["org/repo"] = {"m.gguf": model}
    hub.damage = lambda data: data[:-100] if len(downloads(hub, ".gguf")) == 1 else data
    assert find("org/repo").read_bytes() == model
    assert downloads(hub, ".gguf")[-1]["range"] == f"bytes={10 << 20}-"


def test_the_finished_parts_of_a_split_model_are_kept(hub, capsys):
    hub.repositories["org/repo"] = {f"m-0000{n}-of-00002.gguf": MODEL + bytes([n]) for n in (1, 2)}
    hub.damage = lambda data: data[:-1] + b"\1"
    with pytest.raises(UnavailableError):
        find("org/repo")
    hub.damage = lambda data: data
    assert find("org/repo").name == "m-00001-of-00002.gguf"
    assert len(downloads(hub, "00001-of-00002.gguf")) == 1
    assert "102 kB left of 205 kB" in capsys.readouterr().err


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_file_that_is_listed_but_refused_names_the_token(hub, status):
    hub.file_status = status
    with pytest.raises(RequestError, match=rf"HTTP {status}.*HF_TOKEN"):
        find("org/repo")


def test_offline_means_no_request(hub):
    with start("org/repo", env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process:
        assert "HF_HUB_OFFLINE forbids" in process.communicate()[1]
    assert not hub.requests


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("org/repo", "org--repo/m-Q4_0.gguf"),
        ("org/repo:Q8_0", "org--repo/8/m.Q8_0.gguf"),
        ("Qwen/Qwen2.5-1.5B-Instruct-GGUF", "Qwen--Qwen2.5-1.5B-Instruct-GGUF/qwen-q4_k_m.gguf"),
        ("", "ibm-granite--granite-3.3-2b-instruct/granite-3.3-2b-instruct-Q4_0.gguf"),
    ],
)
def test_a_model_that_is_on_disk_needs_no_network(hub, tmp_path, name, file):
    path = tmp_path / "home" / "models" / file
    path.parent.mkdir(parents=True)
    path.write_bytes(MODEL)
    (tmp_path / "home" / "models" / "use-fallback").touch()
    assert find(name) == path
    assert not hub.requests


def test_another_model_on_disk_is_not_taken_for_the_default(hub, tmp_path):
    other = tmp_path / "home" / "models" / "Qwen--Qwen2.5-1.5B-Instruct-GGUF" / "m-Q4_0.gguf"
    other.parent.mkdir(parents=True)
    other.write_bytes(b"GGUF, another model")
    hub.repositories[DEFAULT] = {"m-Q4_K_M.gguf": MODEL}
    assert find("").read_bytes() == MODEL


def test_a_conversion_that_was_killed_is_no_model_and_is_deleted(hub, tmp_path):
    draft = tmp_path / "home" / "models" / "org--repo" / ".0123456789ab.tmp.gguf"
    draft.parent.mkdir(parents=True)
    draft.write_bytes(b"GGUF, half written")
    hub.repositories["org/repo"] = safetensors_model()
    assert find("org/repo").name == "repo-Q4_0.gguf"
    assert not draft.exists()


def test_a_download_that_was_never_checked_is_no_model(hub, tmp_path):
    unchecked = tmp_path / "home" / "models" / "org--repo" / ".download"
    unchecked.mkdir(parents=True)
    (unchecked / "m-Q4_0.gguf").write_bytes(b"GGUF, damaged")
    assert find("org/repo").read_bytes() == MODEL


def test_a_damaged_download_is_deleted(hub):
    hub.damage = lambda data: data[:-1] + b"?"
    with pytest.raises(UnavailableError, match="damaged"):
        find("org/repo")
    assert stored("*.gguf*") == []


def test_a_killed_download_leaves_no_model_lock_or_litter(hub):
    hub.damage = lambda data: data[:50_000]
    hub.may_close.clear()
    with start("org/repo") as process:
        assert hub.sent.wait(60)
        process.kill()
    assert stored("*.gguf") == []
    hub.damage = lambda data: data
    hub.may_close.set()
    hub.repositories["org/repo"] = {"m-Q4_0.gguf": b"GGUF, a newer version"}
    assert find("org/repo").read_bytes() == b"GGUF, a newer version"
    assert stored("*.incomplete") == stored(".download") == []


def test_two_processes_download_and_convert_once(hub):
    hub.repositories["org/repo"] = safetensors_model()
    processes = [start("org/repo"), start("org/repo")]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0, 0]
    assert len(downloads(hub, ".safetensors")) == 1


def test_a_full_disk_is_reported_before_the_download(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(UsageError, match=r"needs 102 kB.*REACT_AGENT_HOME"):
        find("org/repo")
    assert not downloads(hub, ".gguf")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
@pytest.mark.parametrize(
    ("typed", "flags", "agreed"),
    [(b"y\n", [], True), (b"n\n", [], False), (b"\x04", [], False), (b"n\n", ["--yes"], True)],
)
def test_a_terminal_is_asked_first(hub, typed, flags, agreed):
    ours, theirs = os.openpty()
    pytest.importorskip("termios").tcsetwinsize(theirs, (24, 100))
    os.write(ours, typed)
    with start("org/repo", *flags, stdin=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = "".join(read_until_closed(ours))
    assert ("Download the model org/repo (102 kB)? [Y/n]" in screen) == (not flags)
    assert (process.returncode == 0) == bool(downloads(hub, ".gguf")) == agreed
    assert ("102k/102k" if agreed else "UsageError: org/repo was not downloaded") in screen


def read_until_closed(terminal):
    try:
        while data := os.read(terminal, 4096):
            yield data.decode(errors="replace")
    except OSError:  # Linux's way of saying that the other end has gone
        pass
    os.close(terminal)


SMOLLM3 = {
    "model_type": "smollm3",
    "tokenizer": {"pre_tokenizer": {"pretokenizers": [{"type": "Split"}, {"type": "ByteLevel"}]}},
}
GRANITE = {
    "model_type": "granite",
    "tokenizer": {"pre_tokenizer": {"type": "ByteLevel"}},
    "attention_multiplier": 0.25,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 8.0,
}


def test_granites_scales_are_kept(hub):
    hub.repositories["org/repo"] = safetensors_model(**GRANITE)
    fields = gguf.GGUFReader(find("org/repo")).fields
    names = ("attention.scale", "embedding_scale", "residual_scale", "logit_scale")
    assert [fields[f"granite.{name}"].contents() for name in names] == [0.25, 12, 0.5, 8]


@pytest.mark.parametrize(
    ("shards", "tied", "family"),
    [(1, True, {}), (3, False, {}), (2, True, SMOLLM3), (2, True, GRANITE)],
)
def test_a_converted_model_loads_in_the_engine(hub, shards, tied, family):
    hub.repositories["org/repo"] = safetensors_model(
        shards=shards, tie_word_embeddings=tied, **family
    )
    path = find("org/repo")
    assert stored("*.safetensors") == stored(".*.gguf") == []
    assert Engine(path, 8192).context == 512
    tensors = {
        t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors
    }
    assert ("output.weight" in tensors) != tied
    for name in ("blk.0.attn_q.weight", "blk.0.attn_k.weight"):
        assert tensors[name][:10, 0].tolist() == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]
    assert tensors["blk.0.attn_v.weight"][:3, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "qwen2"}, "architecture is 'qwen2'"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rope_scaling"),
        ({"model_type": "smollm3"}, "tokenizer"),
        ({"attention_bias": True}, "attention_bias"),
        ({"tokenizer": {"pre_tokenizer": {"type": "Metaspace"}}}, "tokenizer"),
    ],
)
def test_other_kinds_of_model_are_refused_before_their_weights_are_fetched(hub, changes, cause):
    hub.repositories["org/repo"] = safetensors_model(**changes)
    with pytest.raises(UsageError, match=rf"{cause}.*GGUF"):
        find("org/repo")
    assert not downloads(hub, ".safetensors")


def test_a_folder_is_converted_once_and_again_when_it_changes(tmp_path, capsys):
    folder = write_folder(tmp_path / "my model", files := safetensors_model())
    first = find(folder)
    assert find("my model") == first
    assert capsys.readouterr().err.count("Converting") == 1
    write_folder(folder, safetensors_model(max_position_embeddings=1024))
    assert stored("*.gguf") != [find(folder).name] == stored("*.gguf")
    assert sorted(path.name for path in folder.iterdir()) == sorted(files)


def test_a_failed_conversion_leaves_nothing(tmp_path):
    files = safetensors_model()
    files["model.safetensors"] = files["model.safetensors"][:-100]
    with pytest.raises(UsageError, match="Cannot convert"):
        find(write_folder(tmp_path / "cut", files))
    with pytest.raises(UsageError, match="Cannot convert"):  # fails with half of the file written
        find(write_folder(tmp_path / "odd", safetensors_model(num_key_value_heads=3)))
    assert stored("*.gguf*") == []


def test_files_and_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    names = ["m-q4_0-00001-of-00002.gguf", "m-q4_0-00002-of-00002.gguf", "m-q8_0.gguf"]
    folder = write_folder(tmp_path / "my models", dict.fromkeys(names, MODEL))
    assert find("~/my models") == find(f"my models/{names[1]}") == folder / names[0]
    (folder / names[1]).unlink()
    assert find(folder) == folder / names[2]
    with pytest.raises(UsageError, match=r"00002-of-00002\.gguf is missing"):
        find(folder / names[0])
    write_folder(folder, {"other-q8_0.gguf": b"<html>"})
    with pytest.raises(UsageError, match="several models"):
        find(folder)
    with pytest.raises(UsageError, match="not a GGUF file"):
        find(folder / "other-q8_0.gguf")


@pytest.mark.parametrize(
    "name",
    [
        "m.gguf",
        "org/m.gguf",
        "./org/repo",
        "~nobody-here/m",
        "here/qwen",
        "here/a/m.gguf",
        "a b/c",
        "a/b/c",
    ],
)
def test_a_mistyped_path_is_not_taken_for_a_repository(hub, name):
    Path("here").mkdir()
    with pytest.raises(UsageError, match="no file or folder"):
        find(name)
    assert not hub.requests


@pytest.fixture
def search_line(hub, command, monkeypatch):
    """The arguments of a search by a synonym, with the default search model on the hub."""
    monkeypatch.delenv("REACT_AGENT_SEARCH_MODEL")
    hub.repositories[search_model.DEFAULT] = embedder_files()
    (command.folder / "docs").mkdir()
    (command.folder / "docs" / "a.txt").write_text("Park your car here.")
    with ModelServer([action("search_files", query="automobile"), answer("ok")] * 2) as server:
        yield ["Go", "--docs", "docs", *using(server)]


@pytest.mark.parametrize("agreed", [True, False])
def test_the_search_model_is_offered_once_on_a_terminal(hub, command, search_line, agreed):
    with command.on_terminal(*search_line) as terminal:
        terminal.expect("(660 MB), to search by meaning")
        assert not hub.requests
        terminal.type("y\n" if agreed else "n\n")
        assert terminal.wait() == 0
    assert bool(hub.requests) == agreed
    hub.requests.clear()
    with command.on_terminal(*search_line) as terminal:
        assert terminal.wait() == 0
    assert "Download" not in terminal.text and not hub.requests
    assert ("a.txt" in terminal.text) == agreed


def test_with_nobody_to_ask_the_search_model_comes_only_if_named(
    hub, command, search_line, monkeypatch
):
    assert "a.txt" not in command(*search_line, "--yes").stderr and not hub.requests
    monkeypatch.setenv("REACT_AGENT_SEARCH_MODEL", "default")
    notices = command(*search_line).stderr
    assert f"Downloading {search_model.DEFAULT} (" in notices and "a.txt" in notices
    assert stored("*.safetensors") == []


def test_a_hub_without_the_search_model_does_not_stop_the_command(
    hub, command, search_line, monkeypatch
):
    hub.repositories.clear()
    monkeypatch.setenv("REACT_AGENT_SEARCH_MODEL", "default")
    done = command(*search_line)
    assert done.stdout == "ok\n" and "Searching by words only. Cannot download" in done.stderr


def test_a_model_of_the_other_kind_is_refused_before_its_weights_come(hub):
    hub.repositories = {"org/embedder": embedder_files(), "org/chat": safetensors_model()}
    with pytest.raises(UsageError, match="Only whole chat models"):
        find("org/embedder")
    with pytest.raises(UsageError, match="Only whole embedding models"):
        locate("org/chat", ask=False, purpose=Purpose.EMBEDDING)
    assert not downloads(hub, ".safetensors")
