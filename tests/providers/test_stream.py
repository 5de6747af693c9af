"""The transport's side of its contract with the agent, sync and async, over loopback HTTP."""

import asyncio
import gzip
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent.errors import ContentFilterError, RateLimitError, RequestError, UnavailableError
from react_agent.providers.backend import Chunk, Request
from react_agent.providers.model import Model, backend_of
from react_agent.providers.wire.decoder import Decoder
from react_agent.providers.wire.failures import ReportedFailure
from tests.helpers.model_server import DONE, ModelServer, Raw, Reply, delta

REQUEST = Request([{"role": "user", "content": "q"}])
STOP = delta(finish="stop")


def soon(seconds=20):
    return time.monotonic() + seconds


def backend_for(server, **options):
    return backend_of(Model("openai:m", base_url=server.url, **options))


async def aread(backend, seconds=20):
    return [chunk async for chunk in backend.astream(REQUEST, soon(seconds))]


@pytest.fixture(params=["sync", "async"])
def read(request):
    """A function from one scripted reply to its chunks."""

    def read(item, seconds=20, **options):
        with ModelServer([item]) as server:
            backend = backend_for(server, **options)
            if request.param == "sync":
                return list(backend.stream(REQUEST, soon(seconds)))
            return asyncio.run(aread(backend, seconds))

    return read


def outcome(chunks):
    """The text, and every finish that was given."""
    return "".join(chunk.text for chunk in chunks), [
        chunk.finish for chunk in chunks if chunk.finish
    ]


def data(frame, form="data: {}\n\n"):
    return form.format(json.dumps(frame, ensure_ascii=False))


WHOLE = {
    "choices": [{"message": {"content": "你好"}}],
    "usage": {"prompt_tokens": 1, "completion_tokens": 2},
}
HELLO = {
    "plain": [delta("你"), delta("好"), STOP, DONE],
    "byte by byte": [bytes([byte]) for byte in (data(delta("你好")) + DONE).encode()],
    "CRLF": [data(frame, "data: {}\r\n\r\n") for frame in (delta("你好"), STOP)],
    "CR": [data(frame, "data: {}\r\r") for frame in (delta("你好"), STOP)],
    "byte order mark": ["\ufeff" + data(delta("你好")), DONE],
    "DashScope's layout": [
        data(delta("你好"), "id:1\nevent:result\n:HTTP_STATUS/200\ndata:{}\n\n"),
        STOP,
    ],
    "no blank lines": [data(frame, "data: {}\n") for frame in (delta("你"), delta("好"), STOP)],
    "no last newline": [delta("你好"), "data: [DONE]"],
    "data over two lines": [
        'data: {"choices":\r',
        '\ndata: [{"delta": {"content": "你好"}}]}\r\n\r\n',
        DONE,
    ],
    "keep-alives": [
        ": ping\n\n",
        "data: ping\n\n",
        "data:\n\n",
        "x-pad: 1\n\n",
        delta("你好"),
        DONE,
    ],
    "empty choices": [{"choices": []}, {"choices": None}, delta("你好"), STOP],
    "nulls": [
        {**delta("你好", tool_calls=None, reasoning=None), "usage": None, "error": None},
        STOP,
    ],
    "null delta": [delta("你好"), {"choices": [{"delta": None, "finish_reason": "stop"}]}],
    "string null": [delta("你", finish="null"), delta("好", finish="stop")],
    "content parts": [delta([{"type": "text", "text": "你好"}]), STOP],
    "repeated at the end": [delta("你好"), WHOLE, DONE],
    "Spark's code": [{"code": 0, "message": "Success", **delta("你好")}, DONE],
    "low-risk flag": [
        {"choices": [{"delta": {"content": "你好"}, "flag": 1, "finish_reason": "normal"}]}
    ],
    "is_end": [{"result": "你", "is_end": False}, {"result": "好", "is_end": True}],
    "one JSON body": [json.dumps(WHOLE)],
    "indented JSON body": [json.dumps(WHOLE, indent=2)],
    "text after DONE": [delta("你好"), DONE, delta("!")],
}


@pytest.mark.parametrize("form", HELLO)
def test_every_spelling_of_a_stream_reads_the_same(read, form):
    assert outcome(read(Raw(HELLO[form]))) == ("你好", ["stop"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text('a你😀\n\r\u2028\x85\x0b"\\:'), max_size=5), st.integers(1, 40), st.data())
def test_chunking_changes_nothing(pieces, size, draw):
    end = draw.draw(st.sampled_from(["\n", "\r\n", "\r"]))
    body = "".join(
        data(frame, "data:{}" + end * 2) for frame in [*map(delta, pieces), STOP]
    ).encode()
    decoder = Decoder()
    chunks = [
        chunk for at in range(0, len(body), size) for chunk in decoder.feed(body[at : at + size])
    ]
    assert outcome(chunks) == ("".join(pieces), ["stop"])


FIELDS = (
    "choices delta message content tool_calls function name arguments index id finish_reason usage "
)
FIELDS += (
    "error code flag result is_end reasoning function_call prompt_tokens completion_tokens text"
)
KEYS = st.sampled_from(FIELDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 500) | st.sampled_from(["", "stop", "\ud83d", "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(KEYS, VALUES)
def test_a_field_of_the_wrong_type_is_text_or_a_failure(key, value):
    field = {key: value}
    calls = [delta(tool_calls=[field]), delta(tool_calls=[{"function": field}])]
    for frame in (
        field,
        {"choices": [field]},
        {"choices": [{"delta": field}]},
        {"usage": field},
        *calls,
    ):
        try:
            chunks = list(Decoder().feed(f"data: {json.dumps(frame)}\n\n".encode()))
        except ReportedFailure as failure:
            assert isinstance(failure.message, str)
        else:
            assert all(chunk.text.encode().decode() == chunk.text for chunk in chunks)


def test_a_compressed_body_is_read(read):
    body = gzip.compress(json.dumps(WHOLE).encode())
    assert outcome(read(Raw([body], headers={"Content-Encoding": "gzip"}))) == ("你好", ["stop"])


def test_surrogates_are_joined_across_frames_or_replaced(read):
    chunks = read(Raw([delta("a\ud83d"), delta("\ude00b\udc00"), STOP]))
    assert outcome(chunks)[0] == "a😀b\ufffd"


def test_a_lone_surrogate_is_not_sent():
    with ModelServer("ok") as server:
        list(backend_for(server).stream(Request([{"role": "user", "content": "a\udc80"}]), soon()))
    assert server.requests[0].messages[0]["content"] == "a\ufffd"


def test_reasoning_and_usage_are_kept_apart_from_text(read):
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    chunks = read(
        Raw([delta(reasoning_content="a"), delta(reasoning="b"), delta("c"), STOP, usage, DONE])
    )
    assert "".join(chunk.reasoning for chunk in chunks) == "ab"
    assert outcome(chunks) == ("c", ["stop"])
    assert [chunk.tokens for chunk in chunks if chunk.tokens] == [(7, 3, 0)]


def test_a_comment_is_a_sign_of_life(read):
    assert read(Raw([": ping\n\n"])) == [Chunk()]


def test_length_never_turns_into_stop(read):
    assert outcome(read(Raw([delta("a", finish="length"), STOP, DONE]))) == ("a", ["length"])


def test_a_bare_end_finishes_only_when_accepted(read):
    assert outcome(read(Raw([delta("a", finish="null")]))) == ("a", [])
    assert outcome(read(Reply("a", finish=None), accept_bare_end=True)) == ("a", ["stop"])


@pytest.mark.parametrize(
    "item",
    [
        Reply("half", fault="drop"),
        Reply("half", fault="reset"),
        Raw(status=None, fault="reset"),
        Raw([delta("a"), 'data: {"choices": [{"del']),
        Raw([delta("a"), 'data: {"choices": [{"del\n\n', STOP]),
        Raw([delta("a"), "event: error\ndata: upstream failed\n\n", DONE]),
        Raw([delta("a"), {"error": {"message": "overloaded"}}, DONE]),
        Raw([delta("a"), '{"error": {"message": "overloaded"}}\n', DONE]),
        Raw(["<html><title>Sign in</title>\n<body>Please.</body></html>"]),
        Raw(['{"status": "ok"}']),
        Raw(["data: " + "[" * 100_000 + "\n\n"]),
        Raw([b"data: ", *[b"x" * 2**20] * 17], fault="stall"),
        *(
            Reply("a", finish=why)
            for why in ("network_error", "insufficient_system_resource", "abort")
        ),
    ],
)
def test_a_broken_reply_is_never_taken_as_whole(read, item):
    with pytest.raises(UnavailableError):
        read(item, accept_bare_end=True)


@pytest.mark.parametrize(
    ("frame", "error"),
    [
        (delta(finish="content_filter"), ContentFilterError),
        (delta(finish="sensitive"), ContentFilterError),
        ({"choices": [{"delta": {}, "flag": 3, "finish_reason": "normal"}]}, ContentFilterError),
        ({"result": "", "is_end": True, "need_clear_history": True}, ContentFilterError),
        ({"error": {"code": "data_inspection_failed"}}, ContentFilterError),
        ({"error_code": 336501, "error_msg": "RPM"}, RateLimitError),
        ('event:error\n:HTTP_STATUS/400\ndata:{"code":"Other","message":"no"}\n\n', RequestError),
        ('error: {"code": 400, "message": "no"}\n\n', RequestError),
    ],
)
def test_failures_under_http_200_are_typed(read, frame, error):
    with pytest.raises(error):
        read(Raw([delta("a"), frame, DONE]))


@pytest.mark.parametrize(
    ("end", "fault"), [(STOP, "drop"), (STOP, "pings"), (DONE, "stall"), (DONE, "pings")]
)
def test_trouble_after_the_end_does_not_spoil_the_reply(read, end, fault):
    assert outcome(read(Raw([delta("a"), end], fault=fault), seconds=600)) == ("a", ["stop"])


@pytest.mark.parametrize("item", [Reply("a", fault="stall"), Raw(status=None, fault="stall")])
def test_silence_ends_a_stream(read, item):
    with pytest.raises(UnavailableError, match=r"nothing for 0\.8 seconds"):
        read(item, timeout=0.8)


@pytest.mark.parametrize("seconds", [-1, 0.15])
@pytest.mark.parametrize("fault", ["stall", "pings"])
def test_the_deadline_ends_a_stream(read, fault, seconds):
    with pytest.raises(UnavailableError, match="time limit"):
        read(Reply("a", fault=fault), seconds=seconds, timeout=600)


def test_closing_or_interrupting_a_stream_hangs_up():
    with ModelServer(lambda body: Reply("a", fault="stall")) as server:
        closed, interrupted = (backend_for(server).stream(REQUEST, soon()) for _ in range(2))
        next(closed), next(interrupted)
        closed.close()
        with pytest.raises(KeyboardInterrupt):
            interrupted.throw(KeyboardInterrupt)
        assert server.wait_for_hangup(2)


@pytest.mark.parametrize("item", [Reply("a", fault="stall"), Raw(status=None, fault="stall")])
def test_cancelling_hangs_up(item):
    async def cancel(server):
        task = asyncio.create_task(aread(backend_for(server)))
        await asyncio.to_thread(server.wait_for_request)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert server.wait_for_hangup()  # blocks the loop, so the socket must already be closed

    with ModelServer([item]) as server:
        asyncio.run(cancel(server))


def test_a_connection_is_reused_until_the_model_is_closed():
    with ModelServer(lambda body: "ok") as server:
        backend = backend_for(server)
        for _ in range(3):
            list(backend.stream(REQUEST, soon()))
        assert server.connections == 1
        backend.close()
        assert server.wait_until(lambda: server.open_connections == 0)
        assert outcome(list(backend.stream(REQUEST, soon()))) == ("ok", ["stop"])


def test_an_async_connection_is_reused_until_the_model_is_closed():
    async def use(server):
        backend = backend_for(server)
        for _ in range(3):
            await aread(backend)
        assert server.connections == 1
        backend.close()
        assert await asyncio.to_thread(server.wait_until, lambda: server.open_connections == 0)

    with ModelServer(lambda body: "ok") as server:
        asyncio.run(use(server))


def test_requests_at_once_are_not_capped_and_idle_connections_are():
    together = threading.Barrier(200, timeout=30)

    async def many(server):
        backend = backend_for(server)
        replies = await asyncio.gather(*(aread(backend, 60) for _ in range(200)))
        assert all(outcome(chunks) == ("ok", ["stop"]) for chunks in replies)
        assert server.wait_until(lambda: server.open_connections == 128)

    with ModelServer(lambda body: (together.wait(), "ok")[1]) as server:
        asyncio.run(many(server))


def test_a_read_that_starts_late_still_ends_at_the_deadline(read):
    # The body ends after 1.2 seconds, and no gap in it is as long as the whole limit.
    with pytest.raises(UnavailableError, match="time limit"):
        read(Raw([delta("a"), delta("b"), "", STOP], delay=0.3), seconds=1, timeout=600)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_its_parents_connection_alone():
    program = """if True:
        import os, sys
        from react_agent import Agent, Model

        agent = Agent(Model("openai:m", base_url=sys.argv[1], retries=0))
        agent.run("?")
        if os.fork() == 0:
            sys.exit(agent.run("?").answer != "ok")
        sys.exit(os.wait()[1] or agent.run("?").answer != "ok")
    """
    with ModelServer(lambda body: "Final Answer: ok") as server:
        assert subprocess.run([sys.executable, "-c", program, server.url]).returncode == 0
    assert (len(server.requests), server.connections) == (3, 2)


def test_threads_and_their_loops_share_a_model():
    def ask(number):
        chunks = (
            asyncio.run(aread(backend)) if number % 2 else list(backend.stream(REQUEST, soon()))
        )
        return outcome(chunks)

    with ModelServer(lambda body: "ok") as server, ThreadPoolExecutor(8) as pool:
        backend = backend_for(server)
        assert list(pool.map(ask, range(40))) == [("ok", ["stop"])] * 40


def test_loops_that_come_and_go_leave_nothing_open():
    program = """if True:
        import asyncio, gc, time
        from react_agent.providers.backend import Request
        from react_agent.providers.model import Model, backend_of
        from tests.helpers.model_server import ModelServer, Reply

        async def use(server, ending):
            stream = backend_of(Model("openai:m", base_url=server.url)).astream(Request([]), 1e12)
            async for chunk in stream:
                if ending != "read":
                    return await stream.aclose() if ending == "close" else stream

        with ModelServer(["whole", "whole", *[Reply("some text", fault="stall")] * 2]) as server:
            endings = ("read", "read", "close", "leave")
            streams = [asyncio.run(use(server, ending)) for ending in endings]
            assert server.wait_until(lambda: server.open_connections == 0)
        gc.collect()
    """
    command = [sys.executable, "-W", "error", "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (done.returncode, done.stderr) == (0, "")
