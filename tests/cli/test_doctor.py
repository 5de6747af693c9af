import json

import pytest

from tests.helpers.common import action, answer, latest, using
from tests.helpers.model_server import Failure, ModelServer, Reply

COUNT = "1, 2, 3, 4, 5, 6, 7, 8, 9"


def model(*, grammar=False, tools=True, loaded=None, **counting):
    def script(body):
        if not body:
            return Failure(200, loaded)
        text = latest(body["messages"])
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
        *(["ok", check] for check in ("key", "streaming", "stop", "grammar", "tool")),
        ["note", "quirks"],
    ]


def test_the_probe_is_not_held_for_approval_under_the_small_profile(command):
    with ModelServer(model()) as server:
        status, checks = examine(command, server, "--profile", "small")
    assert (status, checks["tool call"]["verdict"]) == (0, "ok")


def test_quirks_are_notes(command):
    with ModelServer(model(grammar=True, chunk_size=999)) as server:
        status, checks = examine(command, server)
    assert status == 0
    assert "one piece" in checks["streaming"]["detail"]
    assert "ignored" in checks["stop"]["detail"]
    assert "-m llamacpp:m" in checks["grammar"]["detail"]


def test_it_lists_the_models_quirks_and_what_the_server_refused(command):
    def script(body):
        return (
            Failure(400, message="Unknown parameter: stream_options")
            if "stream_options" in body
            else sound(body)
        )

    sound = model()
    with ModelServer(script) as server:
        done = command(
            "doctor", "-m", "zhipu:glm-5.3", "--base-url", server.url, env={"ZHIPU_API_KEY": "k"}
        )
    quirks = set(done.stdout.splitlines()[-1].removeprefix("note   quirks").strip().split("; "))
    assert quirks >= {"always thinks", "no tool_choice required", "has refused stream_options"}


OLLAMA = {
    "models": [
        {"name": "a:latest", "context_length": 512},
        {"name": "m:latest", "context_length": 4096},
    ]
}
LM_STUDIO = {
    "models": [{"key": "m", "loaded_instances": [{"id": "m", "config": {"context_length": 4096}}]}]
}


@pytest.mark.parametrize(
    ("spec", "loaded", "path", "context", "verdict", "advice"),
    [
        ("ollama:m", OLLAMA, "/api/ps", 8192, "failed", "OLLAMA_CONTEXT_LENGTH"),
        ("ollama:m", OLLAMA, "/api/ps", "null", "ok", "4,096"),
        ("lmstudio:m", LM_STUDIO, "/api/v1/models", "null", "note", "context=4096"),
    ],
)
def test_it_asks_a_server_for_the_real_context(
    command, spec, loaded, path, context, verdict, advice
):
    with ModelServer(model(loaded=loaded)) as server:
        found = examine(command, server, "-m", spec, "--model-option", f"context={context}")[1][
            "context"
        ]
    assert (found["verdict"], server.requests[-1].path) == (verdict, path)
    assert advice in found["detail"]


@pytest.mark.parametrize("loaded", ["<html>", [], {"models": [3]}, {"models": [{"name": "m"}]}])
def test_a_server_that_does_not_give_its_context_passes(command, loaded):
    with ModelServer(model(loaded=loaded)) as server:
        status, checks = examine(command, server, "-m", "ollama:m")
    assert status == 0 and "context" not in checks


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
