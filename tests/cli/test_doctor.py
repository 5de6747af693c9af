import json

import pytest

from tests.helpers.common import action, answer, using
from tests.helpers.model_server import Failure, ModelServer, Reply

COUNT = "1, 2, 3, 4, 5, 6, 7, 8, 9"


def model(*, grammar=False, tools=True, **counting):
    def script(body):
        text = body["messages"][-1]["content"]
        if grammar and "grammar" in body and "hello" in text:
            return body["grammar"].split('"')[1]
        if text.startswith("Observation"):
            return answer(text.removeprefix("Observation: "))
        if "locker" in text:
            return action("locker_code", locker=7) if tools else answer("1234")
        return Reply(COUNT, **counting)

    return script


def examine(command, server, *args):
    done = command("doctor", "--json", *using(server), *args)
    return done.returncode, {check["check"]: check for check in json.loads(done.stdout)["checks"]}


def test_a_sound_model(command):
    with ModelServer(model(grammar=True), obey_stop=True) as server:
        done = command("doctor", "-m", "llamacpp", "--base-url", server.url)
    assert done.returncode == 0 and len(server.requests) == 5
    assert [line.split()[:2] for line in done.stdout.splitlines()] == [
        ["ok", check] for check in ("key", "streaming", "stop", "grammar", "tool")
    ]


def test_quirks_are_notes(command):
    with ModelServer(model(grammar=True, chunk_size=999)) as server:
        status, checks = examine(command, server)
    assert status == 0
    assert "one piece" in checks["streaming"]["detail"]
    assert "ignored" in checks["stop"]["detail"]
    assert "-m llamacpp:m" in checks["grammar"]["detail"]


@pytest.mark.parametrize(
    ("script", "check", "advice"),
    [
        (lambda body: Failure(401), "key and address", "OPENAI_API_KEY"),
        (model(tools=False), "tool call", "no tool was called"),
    ],
)
def test_a_failure_is_status_1(command, script, check, advice):
    with ModelServer(script) as server:
        status, checks = examine(command, server)
    assert (status, checks[check]["verdict"]) == (1, "failed") and advice in checks[check]["detail"]


def test_a_server_that_never_marks_the_end(command):
    with ModelServer(model(finish=None)) as server:
        assert "accept_bare_end" in examine(command, server)[1]["streaming"]["detail"]
