"""The gateway's Responses and Messages formats, with their real clients."""

import asyncio
import contextlib
import json
from functools import partial

import anthropic
import openai
import pytest

from tests.helpers.clients import TOOLS, Contact, openai_on
from tests.helpers.common import action, agent_on, answer, last, prompt, together
from tests.helpers.frameworks import (
    INSTRUCTIONS,
    KEY,
    with_agents_sdk,
    with_anthropic,
    with_pydantic_ai,
)
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import serving

ADA = {"name": "Ada Voss", "phone": "555-4417"}
ASKED = [{"role": "user", "content": "Go on."}]
BOATS = [("find_owner", {"boat": "Petrel"}), ("find_owner", {"boat": "海燕"})]
FLAT_TOOLS = [{"type": "function"} | each["function"] for each in TOOLS]
ANTHROPIC_TOOLS = [
    {"name": each["name"], "input_schema": each["parameters"]} for each in FLAT_TOOLS
]
PICTURE = "data:image/png;base64,QUJD"

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


class Gateway:
    """Each request has a script of its own. `requests` holds what the latest sent the model."""

    def __init__(self, model, client, script):
        self.client, self.requests, self._script = client, model.requests, script
        self.openai = openai_on(client, api_key=KEY)
        self.anthropic = anthropic.Anthropic(
            base_url=str(client.base_url), api_key=KEY, max_retries=0
        )

    def expect(self, script):
        self._script[:] = script
        self.requests.clear()

    def responses(self, script, *, stream=False, **request):
        self.expect(script)
        request = {"model": "any", "input": "Go on."} | request
        if not stream:
            return self.openai.responses.create(**request)
        with self.openai.responses.stream(**request) as events:
            return list(events)[-1].response

    def messages(self, script, *, stream=False, **request):
        self.expect(script)
        request = {"model": "any", "max_tokens": 99, "messages": ASKED} | request
        if not stream:
            return self.anthropic.messages.create(**request)
        with self.anthropic.messages.stream(**request) as events:
            return events.get_final_message()


@pytest.fixture(scope="module")
def gateway():
    script = []
    with (
        ModelServer(lambda body: script.pop(0) if script else Failure(400)) as model,
        serving(agent_on(model, model={"retries": 0, "api_key": "none"}), token=KEY) as client,
    ):
        made = Gateway(model, client, script)
        with contextlib.closing(made.openai), contextlib.closing(made.anthropic):
            yield made


@both_ways
@pytest.mark.parametrize(
    "client",
    [
        with_agents_sdk,
        with_anthropic,
        partial(with_pydantic_ai, model="openai:gpt-4o"),
        partial(with_pydantic_ai, model="openai-chat:gpt-4o"),
        partial(with_pydantic_ai, model="anthropic:claude-haiku-4-5"),
    ],
    ids=["agents", "anthropic", "pydantic-ai", "pydantic-ai-chat", "pydantic-ai-anthropic"],
)
def test_a_client_finishes_a_typed_two_call_task(gateway, client, stream):
    ending = action("final_result", **ADA) if isinstance(client, partial) else answer(ADA)
    owner = action("find_owner", boat="Petrel") + "\nObservation: Nobody"
    gateway.expect([owner, action("get_phone", person="Ada Voss"), ending])
    assert asyncio.run(client(str(gateway.client.base_url), stream=stream)) == Contact(**ADA)
    first, second, third = gateway.requests
    assert last(second).startswith("Observation: Ada Voss") and last(third).startswith(
        "Observation: 555-4417"
    )
    assert prompt(first).startswith(INSTRUCTIONS) and third.messages[:3] == second.messages[:3]
    assert not third.body.keys() & {"tools", "response_format"} and "Nobody" not in prompt(third)


@both_ways
@pytest.mark.parametrize("parallel", [True, False])
def test_every_call_is_given_unless_parallel_calls_are_off(gateway, stream, parallel):
    script, wanted = [together(*BOATS, protocol="react")], BOATS[: 1 + parallel]
    made = gateway.responses(script, stream=stream, tools=FLAT_TOOLS, parallel_tool_calls=parallel)
    assert [(call.name, json.loads(call.arguments)) for call in made.output] == wanted
    choice = {"type": "auto", "disable_parallel_tool_use": not parallel}
    made = gateway.messages(script, stream=stream, tools=ANTHROPIC_TOOLS, tool_choice=choice)
    assert ([(call.name, call.input) for call in made.content], made.stop_reason) == (
        wanted,
        "tool_use",
    )


@both_ways
@pytest.mark.parametrize(
    ("text", "finish"), [("Action: 你好, all", "stop"), ("Once", "length"), ("", "length")]
)
def test_plain_chat(gateway, stream, text, finish):
    script, is_cut = [Reply(text, finish=finish, cached=4)], finish == "length"
    sent = [{"role": "system", "content": "Be brief."}, *ASKED]
    made = gateway.responses(script, stream=stream, instructions="Be brief.", max_output_tokens=50)
    assert (made.output_text, made.status) == (text, "incomplete" if is_cut else "completed")
    assert (made.usage.input_tokens, made.usage.input_tokens_details.cached_tokens) == (10, 4)
    assert (gateway.requests[0].messages, gateway.requests[0].body["max_tokens"]) == (sent, 50)
    made = gateway.messages(script, stream=stream, system=[{"type": "text", "text": "Be brief."}])
    assert (made.content[0].text, made.stop_reason) == (
        text,
        "max_tokens" if is_cut else "end_turn",
    )
    assert (
        made.usage.input_tokens,
        made.usage.cache_read_input_tokens,
        made.usage.output_tokens,
    ) == (
        6,
        4,
        5,
    )
    assert gateway.requests[0].messages == sent


@pytest.mark.parametrize(
    ("script", "tools"), [("Some words.", []), (action("find_owner", boat="A"), FLAT_TOOLS)]
)
def test_the_events_are_openais(gateway, script, tools):
    gateway.expect([script])
    events = list(
        gateway.openai.responses.create(model="any", input="Go.", tools=tools, stream=True)
    )
    assert [event.sequence_number for event in events] == list(range(len(events)))
    for event in events:
        type(event).model_validate(event.to_dict())


def test_a_format_needs_no_tools(gateway):
    script = ["Ask Ada.", f"```json\n{ADA}\n```"]
    gateway.expect(script * 2)
    made = gateway.openai.responses.parse(model="any", input="Who?", text_format=Contact)
    assert made.output_parsed == Contact(**ADA)
    made = gateway.anthropic.messages.parse(
        model="any", max_tokens=99, messages=ASKED, output_format=Contact
    )
    assert made.parsed_output == Contact(**ADA)


def test_tool_choice_is_enforced(gateway):
    script = [answer("No."), action("find_owner", boat="A"), action("get_phone", person="B")]
    phone = {"type": "function", "name": "get_phone"}
    for choice in (phone, {"type": "allowed_tools", "mode": "required", "tools": [phone]}):
        assert (
            gateway.responses(script, tools=FLAT_TOOLS, tool_choice=choice).output[0].name
            == "get_phone"
        )
    for choice, name in [({"type": "any"}, "find_owner"), (phone | {"type": "tool"}, "get_phone")]:
        assert (
            gateway.messages(script, tools=ANTHROPIC_TOOLS, tool_choice=choice).content[0].name
            == name
        )


def test_one_conversation_in_both_formats_gives_one_prompt(gateway):
    calls = [(f"id{n}", name, args) for n, (name, args) in enumerate(BOATS)]
    items = [
        *ASKED,
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Both."}]},
        *(
            {"type": "function_call", "call_id": key, "name": n, "arguments": json.dumps(a)}
            for key, n, a in calls
        ),
        {
            "type": "function_call_output",
            "call_id": "id1",
            "output": [{"type": "input_image", "image_url": PICTURE}],
        },
        {"type": "function_call_output", "call_id": "id0", "output": "No such boat."},
    ]
    gateway.responses([answer("Hm.")], input=items, tools=FLAT_TOOLS)
    _, *sent = gateway.requests[0].messages
    picture = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"},
    }
    said = [
        {"type": "thinking", "thinking": "Hm.", "signature": ""},
        {"type": "text", "text": "Both."},
        *({"type": "tool_use", "id": key, "name": n, "input": a} for key, n, a in calls),
    ]
    results = [
        {"type": "tool_result", "tool_use_id": "id1", "content": [picture]},
        {"type": "tool_result", "tool_use_id": "id0", "content": "No such boat."},
    ]
    messages = [
        *ASKED,
        {"role": "assistant", "content": said},
        {"role": "user", "content": results},
    ]
    gateway.messages([answer("Hm.")], messages=messages, tools=ANTHROPIC_TOOLS)
    assert gateway.requests[0].messages[1:] == sent
    assert (
        sent[1]["content"].startswith("Thought: Both.") and sent[1]["content"].count("Action:") == 2
    )
    observed, *_, image = sent[2]["content"]
    assert "] No such boat." in observed["text"] and image["image_url"]["url"] == PICTURE
    results[1]["is_error"] = True
    gateway.messages([answer("Hm.")], messages=messages, tools=ANTHROPIC_TOOLS)
    assert "] The tool failed: No such boat." in str(gateway.requests[0].messages)


def said(*parts):
    return [{"role": "user", "content": list(parts)}]


@pytest.mark.parametrize(
    ("route", "request_", "cause"),
    [
        ("responses", {"previous_response_id": "resp_1"}, "previous_response_id.*no state"),
        ("responses", {"conversation": "conv_1"}, "conversation.*no state"),
        ("responses", {"prompt": {"id": "p"}}, "prompt.*no state"),
        ("responses", {"background": True}, "background.*no state"),
        (
            "responses",
            {"input": [*ASKED, {"type": "item_reference", "id": "x"}]},
            r"input\[1\].*item_reference",
        ),
        ("responses", {"input": said({"type": "input_file", "file_id": "f"})}, "input_file"),
        ("responses", {"input": [{"type": "function_call"}]}, r"input\[0\]"),
        ("responses", {"input": [{"type": "reasoning"}]}, "nothing to reply to"),
        ("responses", {"tools": [{"type": "local_shell"}]}, "local_shell"),
        (
            "responses",
            {"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}},
            "has none",
        ),
        ("responses", {"tools": [{"type": "namespace", "name": "n", "tools": [7]}]}, r"tools\[0\]"),
        (
            "responses",
            {"tools": FLAT_TOOLS, "tool_choice": {"type": "allowed_tools"}},
            "tool_choice",
        ),
        ("responses", {"text": {"format": {"type": "json_schema"}}}, "text.format"),
        ("messages", {"extra_body": {"thread": {"type": "create"}}}, "thread.*no state"),
        ("messages", {"container": "c"}, "container.*no state"),
        ("messages", {"tools": [{"type": "bash_20250124", "name": "bash"}]}, "bash_20250124"),
        (
            "messages",
            {"messages": said({"type": "image", "source": {"file_id": "f"}})},
            "keeps no files",
        ),
        ("messages", {"messages": [*ASKED, *said(7)]}, r"messages\[1\]"),
        ("messages", {"system": 7}, "system is not text"),
        ("messages", {"tool_choice": {"type": "any"}}, "tool_choice"),
        ("messages", {"max_tokens": 0}, "max_tokens"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(gateway, route, request_, cause):
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match=cause) as caught:
        getattr(gateway, route)([], **request_)
    assert (caught.value.type, gateway.requests) == ("invalid_request_error", [])


def test_errors_have_anthropics_shape_wherever_they_arise(gateway):
    gateway.expect([Failure(429)])
    post, body = partial(gateway.client.post, headers={"x-api-key": KEY}), {"messages": ASKED}
    for response, kind in [
        (post("/v1/messages", json=body, headers={"x-api-key": "wrong"}), "authentication_error"),
        (post("/v1/messages", content=b"\xff"), "invalid_request_error"),
        (post("/v1/messages", content=b" " * 4_000_001), "request_too_large"),
        (post("/v1/messages/batches", json=body), "not_found_error"),
        (post("/v1/messages", json=body | {"stream": True}), "rate_limit_error"),
    ]:
        error = response.json()
        assert error == {
            "type": "error",
            "error": {"type": kind, "message": error["error"]["message"]},
        }


@pytest.mark.parametrize(
    ("route", "kind"), [("responses", openai.APIError), ("messages", anthropic.APIError)]
)
def test_a_reply_that_fails_part_way_raises_in_the_client(gateway, route, kind):
    with pytest.raises(kind, match=r"broke off|not an answer"):
        getattr(gateway, route)([Reply("Half of it", fault="drop")], stream=True)
