"""What a run used, on stderr, in --json and in `runs show`."""

import json

from tests.helpers.common import action, answer, using
from tests.helpers.model_server import Failure, ModelServer

CALL = action("calculator", expression="6*7")
FALLBACK = "--model-option", "retries=0", "--fallback", "openai:spare"


def test_one_model_gets_one_line(command):
    with ModelServer([CALL, answer("42")]) as server:
        done = command("?", *using(server))
    assert done.stdout == "42\n"
    assert done.stderr.endswith("Used: 2 requests, 30 tokens\n")


def test_each_of_several_models_has_its_share(command):
    with ModelServer([CALL, Failure(503), answer("42")]) as server:
        done = command("?", "--json", *using(server), *FALLBACK)
    result = json.loads(done.stdout)
    shares = {name: share["total_tokens"] for name, share in result["usage"]["by_model"].items()}
    assert shares == {"openai:m": 15, "openai:spare": 15}
    lines = "30 tokens\n  openai:m: 2 requests, 15 tokens\n  openai:spare: 1 request, 15 tokens\n"
    assert lines in done.stderr
    assert lines in command("runs", "show", result["run_id"]).stdout


def test_a_failed_run_tells_what_it_spent(command):
    with ModelServer([CALL, Failure(400), answer("42")]) as server:
        failed = command("?", "--json", *using(server))
        answered = command("?", "--json", *using(server))
    result = json.loads(failed.stdout)
    assert failed.returncode == 1
    assert "Used: 2 requests, 15 tokens\n" in failed.stderr
    assert result["usage"]["by_model"]["openai:m"]["total_tokens"] == 15
    assert result["usage"].keys() == json.loads(answered.stdout)["usage"].keys()
    assert "Used: 2 requests, 15 tokens\n" in command("runs", "show", result["run_id"]).stdout
