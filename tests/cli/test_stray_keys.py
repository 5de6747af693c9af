"""A key that is typed as a command's argument must not become a question."""

import os
from pathlib import Path

import pytest

from tests.helpers.common import answer, last, using
from tests.helpers.model_server import ModelServer

HEX = "3f9a1c7be2d84f60a5b7c9d1e3f50a72"
# Each of these is made up, in the shape that its vendor uses.
KEYS = {
    "qwen": f"sk-{HEX}",
    "letters only": "sk-abcdefghijklmnopqrstuvwxyz",
    "qianfan": f"bce-v3/ALTAK-q7Zr2LmX9vB4nK8pW1sYd/{HEX}",
    "tavily": "tvly-dev-q7Zr2LmX9vB4nK8p",
    "zhipu": f"{HEX}.q7Zr2LmX9vB4nK8p",
    "ark": "3f9a1c7b-e2d8-4f60-a5b7-c9d1e3f50a72",
    "minimax": "eyJhbGciOiJSUzI1NiJ9.eyJHcm91cE5hbWUiOiJ4In0.q7Zr2LmX9vB4nK8p",
    "bare hex": HEX,
    "bare, with no digit": "qZrLmXvBnKpWsYdTgHjCxFaE",
    "bare, with slashes": "q7Zr2LmX9vB4n/K8pW1sYdT5gH+3jCx6FaE0uR/a",
    "bare, with dashes": "q7Zr2LmX9vB4n-K8pW1sYdT5gH_3jCx6FaE0uR",
}


def refusal(command, *words, key, env=None):
    with ModelServer([answer("ok")]) as server:
        done = command(*words, *using(server), env=env)
    assert (done.returncode, done.stdout, server.requests) == (2, "", [])
    assert "looks like a key" in done.stderr
    assert ".env" in done.stderr
    assert key[-12:] not in done.stderr
    assert not list(Path(os.environ["REACT_AGENT_HOME"]).iterdir())
    return done.stderr


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_a_guessed_command_with_a_key_is_refused(command, key):
    assert "in quotes" in refusal(command, "secret", "set", "qwen", key, key=key)


@pytest.mark.parametrize(
    "line",
    [
        "ask secret set qwen {}",
        "set DASHSCOPE_API_KEY={}",
        "设置 密钥：{}。",
        "login -- --key={}",
        "login --api-key {}",
        "login --api-key={}",
        "chat set qwen {}",
        "doctor {}",
    ],
)
def test_wherever_the_key_stands(command, line):
    refusal(command, *line.format(KEYS["qwen"]).split(), key=KEYS["qwen"])


@pytest.mark.parametrize("words", ["resume", "chat", "runs show", "runs export", "runs delete"])
def test_a_key_given_as_an_id_is_not_echoed(command, words):
    long_key = KEYS["qwen"] + HEX  # This is longer than the message would quote.
    done = command(*words.split(), long_key)
    assert done.returncode == 2
    assert "***" in done.stderr
    assert HEX[:8] not in done.stdout + done.stderr


def test_a_key_of_no_known_shape_is_known_by_its_name_or_from_the_environment(command):
    refusal(command, "export", "MY_API_KEY=opensesame", key="opensesame")
    refusal(command, "use", "opensesame", key="opensesame", env={"MY_API_KEY": "opensesame"})


@pytest.mark.parametrize(
    "words",
    [
        "what is pneumonoultramicroscopicsilicovolcanoconiosis "
        "or Donaudampfschifffahrtsgesellschaft?",
        "compare sk-learn task-12345678 Qwen2.5-72B-Instruct-GPTQ-Int4 "
        "Wav2Vec2ForSequenceClassification",
        f"read /tmp/{KEYS['ark']}/a ./build/{HEX} C:\\data\\{HEX} {HEX}.pdf",
        f"open https://example.com/commit/{HEX}?id={KEYS['ark']}",
        "add 123456789012345678901234567890 3.14159265358979323846264338 6022140760000000000000e23",
        "explain max_tokens=10000000 key=str.lower 今天北京的天气怎么样 2024-01-15T10:30:00Z",
    ],
)
def test_ordinary_words_are_asked(command, words):
    with ModelServer([answer("ok")]) as server:
        assert command(*words.split(), *using(server)).stdout == "ok\n"
    assert last(server.requests[0]).endswith(words)


def test_a_quoted_question_is_always_asked(command):
    question = f"Is {KEYS['qwen']} well formed?"
    with ModelServer([answer("ok")]) as server:
        assert command(question, *using(server)).stdout == "ok\n"
    assert last(server.requests[0]) == f"Question: {question}"
