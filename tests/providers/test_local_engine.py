"""The embedded engine, for real, on a tiny model."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest

from react_agent import Agent
from react_agent.errors import ContextError, RequestError, UsageError
from react_agent.providers.backend import Request
from react_agent.providers.local.cores import available_cores
from react_agent.providers.model import Model, backend_of

pytest.importorskip("xllamacpp")

from tests.helpers.tiny_model import write_tiny_model

ENDLESS = 'root ::= "a" root'
BUSY = f"""
import signal, sys, time
from react_agent.providers.backend import Request
from react_agent.providers.model import Model, backend_of

signal.signal(signal.SIGINT, signal.default_int_handler)
backend = backend_of(Model("local:" + sys.argv[1], context=32768, max_tokens=32000))
request = Request([{{"role": "user", "content": "hi"}}], grammar={ENDLESS!r})
reply = backend.stream(request, time.monotonic() + 60)
next(reply)
print(backend._engine.address, flush=True)
"""


@pytest.fixture(autouse=True)
def folders(monkeypatch, tmp_path):
    monkeypatch.setenv("REACT_AGENT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))


@pytest.fixture
def path(tmp_path):
    return write_tiny_model(tmp_path / "小 model.gguf")


def local(path, **options):
    return backend_of(Model(f"local:{path}", **options))


def arguments(grammar, text="hi"):
    return Request([{"role": "user", "content": text}], grammar=grammar), time.monotonic() + 60


def say(backend, word):
    return "".join(chunk.text for chunk in backend.stream(*arguments(f'root ::= "{word}"')))


def wait_until_gone(address):
    with pytest.raises(httpx.TransportError):
        for _ in range(600):
            httpx.get(f"{address}/health", trust_env=False)
            time.sleep(0.05)


def test_the_first_request_starts_the_engine_quietly(path, capfd):
    backend = local(path)
    assert not backend.ready
    assert say(backend, "hello") == "hello"
    assert (backend.ready, backend.small, backend.takes_grammar, backend.context) == (
        True,
        True,
        True,
        8192,
    )
    assert capfd.readouterr() == ("", "")


def test_the_loop_runs_while_the_engine_starts(path):
    async def reply(backend):
        return "".join(
            [chunk.text async for chunk in backend.astream(*arguments('root ::= "hello"'))]
        )

    async def main():
        backend = local(path)
        task = asyncio.create_task(reply(backend))
        await asyncio.sleep(0)
        return backend.ready, await task

    assert asyncio.run(main()) == (False, "hello")


def test_a_request_without_the_key_is_refused(path):
    backend = local(path)
    backend.prepare()
    assert backend._engine.address.startswith("http://127.0.0.1:")
    url, body = (
        f"{backend._engine.address}/v1/chat/completions",
        {"messages": arguments(None)[0].messages},
    )
    for headers in ({}, {"authorization": "Bearer wrong"}):
        assert httpx.post(url, json=body, headers=headers, trust_env=False).status_code == 401


def test_a_prompt_is_not_read_twice(path):
    backend = local(path)
    request, deadline = arguments('root ::= "ok"', "x" * 500)
    list(backend.stream(request, deadline))
    again = httpx.post(
        f"{backend._engine.address}/v1/chat/completions",
        json={"messages": request.messages, "grammar": request.grammar},
        headers={"authorization": f"Bearer {backend._engine.key}"},
        trust_env=False,
    )
    assert again.json()["timings"]["cache_n"] >= 500


def test_threads_and_models_share_one_engine_until_the_last_is_closed(path):
    first, second = local(path), local(path, temperature=1)
    words = [f"word{number}" for number in range(24)]
    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(say, [first, second] * 12, words)) == words
    address = first._engine.address
    first.close()
    assert (say(second, "still"), second._engine.address) == ("still", address)
    second.close()
    wait_until_gone(address)
    assert say(first, "again") == "again"


def test_an_engine_that_died_is_started_again(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    backend = local(path.name)
    backend.prepare()
    backend._engine._process.kill()
    backend._engine._process.wait()
    monkeypatch.chdir(path.parent.parent)
    assert say(backend, "back") == "back"


def test_the_context_is_what_one_request_really_has(path):
    backend = local(path, context=512)
    assert list(backend.stream(*arguments('root ::= "ok"', "x" * 450)))
    with pytest.raises(ContextError):
        list(backend.stream(*arguments(None, "x" * 520)))
    beyond_training = local(path, context=40_000)
    beyond_training.prepare()
    assert (backend.context, beyond_training.context) == (512, 32768)


@pytest.mark.parametrize(
    ("options", "found_to_think", "cap"),
    [
        ({}, False, 1024),
        ({}, True, None),
        ({"thinking": True}, False, None),
        ({"max_tokens": 9}, True, 9),
    ],
)
def test_the_default_cap_is_only_for_a_model_that_does_not_think(
    path, options, found_to_think, cap
):
    backend = local(path, **options)
    request, deadline = arguments(None)
    trip = backend._round_trip(replace(request, thinks=found_to_think), deadline)
    assert json.loads(trip.content).get("max_tokens") == cap


def test_hanging_up_stops_the_reply(path):
    backend = local(path, context=32768, max_tokens=32000)
    reply = backend.stream(*arguments(ENDLESS))
    next(chunk for chunk in reply if chunk.text)
    reply.close()
    engine = backend._engine
    with httpx.Client(headers={"authorization": f"Bearer {engine.key}"}, trust_env=False) as client:
        while (slot := client.get(f"{engine.address}/slots").json()[0])["is_processing"]:
            assert slot["next_token"][0]["n_decoded"] < 30_000
            time.sleep(0.01)
    assert say(backend, "next") == "next"


@pytest.mark.parametrize("kept", [0, 10, 2000, -100])
def test_a_truncated_file_is_a_clear_error(path, kept, capfd):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(UsageError, match=r"model\.gguf.*(truncated|not a GGUF file)"):
        local(path).prepare()
    assert capfd.readouterr() == ("", "")


def test_without_the_extra_the_error_gives_the_command(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[local\]"'):
        local(path).prepare()


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(
    ("ending", "sent", "status"),
    [
        ("", None, 0),
        ("sys.exit(3)", None, 3),
        ("1 / 0", None, 1),
        ("list(reply)", "SIGINT", -2),
        ("list(reply)", "SIGTERM", -15),
        ("list(reply)", "SIGKILL", -9),
    ],
)
def test_the_program_ends_in_its_own_way_and_takes_the_engine_along(path, ending, sent, status):
    command = [sys.executable, "-c", BUSY + ending, str(path)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        address = process.stdout.readline().strip()
        if sent:
            process.send_signal(getattr(signal, sent))
        _, errors = process.communicate(timeout=60)
    assert process.returncode == status
    assert bool(errors) == (status in (1, -2))
    wait_until_gone(address)


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/pod/app", {"pod/cpu.max": "350000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        (
            "1:cpu:/docker/x",
            {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_threads_follow_the_affinity_and_the_quota(tmp_path, monkeypatch, group, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(16), raising=False)
    files = {"proc/self/cgroup": group} | {
        f"sys/fs/cgroup/{name}": text for name, text in files.items()
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert available_cores(tmp_path) == cores


def test_the_opening_of_a_prompt_is_read_once_across_engines(path, tmp_path):
    opening = [{"role": "system", "content": "Be brief. " * 40}]

    def cached_tokens():
        backend = local(path)
        backend.prepare()
        assert backend.needs_warm_up
        backend.warm_up(opening)
        with backend._engine.client() as client:
            body = {"messages": [*opening, {"role": "user", "content": "hi"}], "max_tokens": 1}
            timings = client.post("/v1/chat/completions", json=body).json()["timings"]
        backend.close()
        return timings["cache_n"]

    assert cached_tokens() > 400
    [saved] = (tmp_path / "home" / "models" / "prompts").iterdir()
    identity = saved.stat().st_ino
    assert cached_tokens() > 400 and saved.stat().st_ino == identity

    saved.write_bytes(b"damaged")
    assert cached_tokens() > 400 and saved.stat().st_size > 100


def test_the_engine_refuses_an_image_and_is_not_asked_again(path):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    with pytest.raises(RequestError, match="did not take an image"):
        Agent(f"local:{path}").run([image])
