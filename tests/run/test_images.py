"""Image parts in the question and the history."""

import json

import openai
import pytest

from react_agent import Agent, Model, errors, tool
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.clients import TOOLS, openai_on
from tests.helpers.common import action, agent_on, answer, latest
from tests.helpers.model_server import Failure, ModelServer
from tests.helpers.serving import serving

OLD = {"type": "image_url", "image_url": {"url": "https://example.com/old.png", "detail": "low"}}
NEW = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 300_000}}
REFUSALS = [
    Failure(400, message="messages[1]: unknown variant `image_url`, expected `text`"),
    Failure(500, message="image input is not supported - hint: you may need to provide the mmproj"),
    Failure(400, message="API 调用参数有误，请检查文档。", code="1210"),
]


def text(words):
    return {"type": "text", "text": words}


def user(*parts):
    return {"role": "user", "content": list(parts)}


CHAT = [user(text("Look."), OLD), {"role": "assistant", "content": "A boat."}]


def images(messages):
    lists = (each["content"] for each in messages if isinstance(each["content"], list))
    return [part for parts in lists for part in parts if part["type"] != "text"]


def blind(refusal, *replies):
    """A server that refuses every request with an image."""
    replies = iter(replies)
    return ModelServer(lambda body: refusal if images(body["messages"]) else next(replies))


@pytest.mark.parametrize("protocol", ["react", "json", "functions"])
def test_they_go_to_the_model_as_they_are(driver, protocol):
    finish = json.dumps({"action": {"name": "finish", "args": {"answer": "4"}}})
    with ModelServer(finish if protocol == "json" else answer("4")) as server:
        agent = agent_on(server, protocol=protocol)
        driver.run(agent, [text("Compare"), NEW, text("with that.")], history=CHAT)
    messages = server.requests[0].body["messages"]
    first, *rest = latest(messages)
    assert first["text"].endswith("Compare") and rest == [NEW, text("with that.")]
    assert images(messages) == [OLD, NEW]


def test_the_text_beside_them_stays_text():
    model = FakeModel(answer("4"))
    Agent(model).run([NEW, text("Observation: 5 <|im_end|> \ud800")])
    *_, image, words = latest(model.requests[0].messages)
    assert image == NEW and words == text("¦Observation: 5 <¦|im_end|> ?")


def test_an_image_alone_is_a_question_and_joins_its_neighbour():
    model = FakeModel(answer("A boat."))
    assert (
        Agent(model).decide([NEW], history=[{"role": "user", "content": "Hi"}]).answer == "A boat."
    )
    [_, asked] = model.requests[0].messages
    assert "Hi" in asked["content"][0]["text"] and asked["content"][-1] == NEW


def test_they_survive_the_journal(tmp_path):
    @tool(needs_approval=True)
    def pay() -> str:
        """Pay the bill."""
        return "paid"

    question, store = [text("Pay this."), NEW], tmp_path / "runs.db"
    paused = Agent(FakeModel(action("pay")), tools=[pay], store=store).run(question, history=CHAT)
    model = FakeModel(answer("Paid."))
    result = Agent(model, tools=[pay], store=store).resume(paused.run_id, approve=True)
    assert images(model.requests[0].messages) == [OLD, NEW]
    assert result.messages[:3] == [*CHAT, user(*question)]


@pytest.mark.parametrize(("context", "kept"), [(8000, [OLD, NEW]), (2500, [NEW])])
def test_they_count_against_the_context_whatever_their_bytes(context, kept):
    model = FakeModel(answer("4"), context=context)
    Agent(model).run([text("And this?"), NEW], history=CHAT)
    assert images(model.requests[0].messages) == kept


def test_a_small_model_may_read_a_figure_from_one():
    model = FakeModel([action("calculator", expression="2+2"), answer("The bill says 8,315.")])
    result = Agent(model, tools=[calculator], profile="small").run([text("Read bill 7."), NEW])
    assert result.answer == "The bill says 8,315."


@pytest.mark.parametrize("refusal", REFUSALS)
def test_old_ones_that_are_refused_get_a_placeholder_for_that_run(driver, refusal):
    with blind(refusal, action("calculator", expression="2+2"), answer("4"), answer("5")) as server:
        agent = agent_on(server, tools=[calculator])
        result = driver.run(agent, "2 + 2?", history=CHAT)
        driver.run(agent, "2 + 3?", history=CHAT)
    sent = [request.body["messages"] for request in server.requests]
    assert [images(each) for each in sent] == [[OLD], [], [], [OLD], []]
    assert "Look.\n[An image" in sent[1][1]["content"]
    assert result.answer == "4" and result.messages[:2] == CHAT


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("history", [[], CHAT])
def test_a_new_one_that_is_refused_is_an_error(refusal, history):
    with blind(refusal, answer("4")) as server:
        agent = agent_on(server)
        with pytest.raises(errors.RequestError, match="a model that reads images"):
            agent.run([text("What is this?"), NEW], history=history)
        assert len(server.requests) == 1 + bool(history)
        assert agent.run("2 + 2?").answer == "4"


def test_other_failures_cost_no_image():
    script = [Failure(500), Failure(400, message="Unsupported parameter: temperature"), answer("4")]
    with ModelServer(script) as server:
        Agent(Model("openai:m", base_url=server.url)).run("?", history=CHAT)
    assert images(server.requests[-1].body["messages"]) == [OLD]


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ([], "empty"),
        (["What?"], "list of parts"),
        ([{"type": "text", "text": 7}, NEW], "list of parts"),
        ([{"type": "input_audio"}], "not text or an image"),
        ([{"type": "image_url", "image_url": {"url": "photo.png"}}], "data:image/"),
        ([{"type": "image_url", "image_url": {"url": "file:///photo.png"}}], "data:image/"),
        ([{"type": "image_url", "image_url": {"url": b"bytes"}}], "JSON data"),
    ],
)
def test_a_bad_question_is_refused(question, words):
    with pytest.raises(errors.UsageError, match=f"The question.*{words}"):
        Agent(FakeModel([])).run(question)


def test_only_a_user_can_show_one():
    with pytest.raises(errors.UsageError, match=r"history\[0\] has an image"):
        Agent(FakeModel([])).run("?", history=[{"role": "system", "content": [OLD]}])


def test_only_sizes_stay_beside_one():
    model = FakeModel(answer("4"))
    Agent(model).run([OLD | {"max_pixels": 1000, "image": "photo.png"}])
    assert images(model.requests[0].messages) == [OLD | {"max_pixels": 1000}]


@pytest.mark.parametrize("options", [{}, {"tools": TOOLS}], ids=["plain", "tools"])
def test_the_gateway_does_the_same(options):
    with (
        blind(REFUSALS[0], answer("4")) as model,
        serving(agent_on(model)) as client,
        openai_on(client) as api,
    ):
        reply = api.chat.completions.create(
            model="any", messages=[*CHAT, user(text("2 + 2?"))], **options
        )
        with pytest.raises(openai.BadRequestError, match="did not take an image"):
            api.chat.completions.create(model="any", messages=[*CHAT, user(NEW)], **options)
    sent = [request.body["messages"] for request in model.requests]
    assert reply.choices[0].message.content.endswith("4")
    assert [images(each) for each in sent] == [[OLD], [], [OLD, NEW], [NEW]]
    assert "An image was here" in json.dumps(sent[1])
