import json

from tests.helpers.batches import column, questions
from tests.helpers.common import answer, using
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import frames, serve_command

OPTIONS = "--model-option", "retries=0", "--fallback", "openai:spare"


def only_spare(body):
    return answer("Done.") if body["model"] == "spare" else Failure(503)


def test_each_model_has_its_own_address_key_and_options(command):
    with (
        ModelServer(Reply(answer("Half of an answer that"), fault="drop")) as first,
        ModelServer(Failure(503)) as second,
        ModelServer(answer("Done.")) as third,
    ):
        env = {"OPENAI_API_KEY": "sk-one", "OPENAI_BASE_URL": second.url}
        env |= {"DASHSCOPE_API_KEY": "sk-three", "QWEN_BASE_URL": third.url}
        more = "--fallback", "qwen:qwen-plus", "--model-option", 'extra_body={"seed": 7}'
        done = command("Go", *using(first), *OPTIONS, *more, env=env)
    assert done.stdout == "Done.\n" and "Half" not in done.stderr
    assert "Falling back from openai:m to openai:spare" in done.stderr
    assert "Falling back from openai:spare to qwen:qwen-plus" in done.stderr
    assert third.requests[0].headers["authorization"] == "Bearer sk-three"
    assert [each.requests[0].body.get("seed") for each in (first, second, third)] == [7, None, None]


def test_a_missing_key_shows_before_it_is_needed(command):
    with ModelServer([]) as server:
        done = command("Go", *using(server), "--fallback", "qwen")
    assert done.returncode == 2 and "DASHSCOPE_API_KEY" in done.stderr and not server.requests


def test_resume_remembers_the_list(command):
    with ModelServer([*[Failure(503)] * 3, answer("Done.")]) as server:
        assert command("Go", *using(server), *OPTIONS).returncode == 1
        result = json.loads(command("resume", "--json").stdout)
    assert [each.body["model"] for each in server.requests] == ["m", "spare"] * 2
    assert "Fell back from: openai:m" in command("runs", "show", result["run_id"]).stdout


def test_batch(command):
    questions(command.folder, "a", "b")
    with ModelServer(only_spare) as server:
        done = command("batch", "in.txt", "-o", "out.csv", *using(server), *OPTIONS)
    assert column(command.folder / "out.csv", "answer") == ["Done."] * 2
    assert "Falling back" in done.stderr


def test_serve(command):
    chat = {"messages": [{"role": "user", "content": "Go"}]}
    tools = {"tools": [{"type": "function", "function": {"name": "look"}}]}
    with (
        ModelServer(only_spare) as server,
        serve_command(command, *using(server), *OPTIONS) as (_, client),
    ):
        sent = list(frames(client.post("/chat/agent_chat", json={"query": "Go", "stream": True})))
        for body in (chat, chat | tools):
            reply = client.post("/v1/chat/completions", json=body).json()
            assert reply["choices"][0]["message"]["content"].endswith("Done.")
    assert (sent[1]["event"], sent[1]["model"]) == ("fallback", "openai:spare")
    assert "".join(frame["answer"] for frame in sent) == "Done."
