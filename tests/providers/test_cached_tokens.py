"""The tokens that a server took from its cache reach every place that shows usage."""

import json

import pytest

from tests.helpers.common import action, agent_on, answer, using
from tests.helpers.model_server import DONE, ModelServer, Raw, Reply, delta
from tests.helpers.serving import serving

CACHED = Reply(answer("4"), cached=8)
COUNTS = {"prompt_tokens": 10, "completion_tokens": 5}


@pytest.mark.parametrize(
    ("frame", "cached"),
    [
        ({"usage": COUNTS | {"prompt_tokens_details": {"cached_tokens": 8}}}, 8),
        ({"usage": COUNTS | {"prompt_cache_hit_tokens": 8}}, 8),
        ({"choices": [{"delta": {}, "usage": COUNTS | {"cached_tokens": 8}}]}, 8),
        ({"usage": COUNTS, "timings": {"cache_n": 8}}, 8),
        ({"usage": COUNTS | {"prompt_tokens_details": None}}, 0),
        ({"usage": COUNTS | {"cached_tokens": "8"}}, 0),
        ({"usage": COUNTS | {"cached_tokens": 99}}, 10),
    ],
)
def test_each_vendors_spelling(driver, frame, cached):
    with ModelServer(Raw([delta(answer("4"), finish="stop"), frame, DONE])) as server:
        usage = driver.run(agent_on(server), "?").usage
    assert (usage.prompt_tokens, usage.cached_tokens) == (10, cached)


def test_the_command_shows_them_only_if_there_are_any(command):
    script = [Reply(action("calculator", expression="2+2"), cached=1), CACHED, answer("4")]
    with ModelServer(script) as server:
        cached, uncached = (command("ask", "2 + 2?", "--json", *using(server)) for _ in range(2))
    result = json.loads(cached.stdout)
    assert result["usage"]["cached_tokens"] == 9
    assert "30 tokens, 9 of them" in cached.stderr and "cache" not in uncached.stderr
    assert "30 tokens, 9 of them" in command("runs", "show", result["run_id"]).stdout


def test_eval_has_a_column_only_if_there_are_any(command):
    (command.folder / "tasks.jsonl").write_text('{"question": "2 + 2?", "answer": 4}')
    with ModelServer([CACHED, answer("4")]) as server:
        cached, uncached = (command("eval", "tasks.jsonl", *using(server)).stdout for _ in range(2))
    head, row = cached.splitlines()[:2]
    assert row[: head.index("Cached") + len("Cached")].endswith(" 8")
    assert "Cached" not in uncached


def test_a_batch_adds_them_up_and_keeps_them(command):
    (command.folder / "in.txt").write_text("2 + 2?\n1 + 3?\n")
    with ModelServer([CACHED] * 2) as server:
        first, again = (
            command("batch", "in.txt", "-o", "out.csv", "--json", *using(server)) for _ in range(2)
        )
    assert (
        json.loads(first.stdout)["cached_tokens"] == json.loads(again.stdout)["cached_tokens"] == 16
    )
    assert "16 of them" in first.stderr


def test_the_gateway_passes_them_on():
    body = {"messages": [{"role": "user", "content": "?"}]}
    with ModelServer([CACHED, "4"]) as server, serving(agent_on(server)) as client:
        cached, uncached = (
            client.post("/v1/chat/completions", json=body).json()["usage"] for _ in range(2)
        )
    assert cached["prompt_tokens_details"] == {"cached_tokens": 8}
    assert "prompt_tokens_details" not in uncached
