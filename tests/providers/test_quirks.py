"""What each model is sent: its thinking switch, its reasoning, tools' names and `tool_choice`."""

import json
import re

import pytest

from react_agent import Agent, Model, tool
from react_agent.errors import ContextError, RequestError, UnavailableError
from react_agent.providers.vendors.table import VENDORS
from react_agent.providers.vendors.vendor import Quirks
from tests.helpers.common import action, answer
from tests.helpers.model_server import DONE, Failure, ModelServer, Raw, Reply, delta

ON, OFF = ({"thinking": {"type": kind}} for kind in ("enabled", "disabled"))
LOW = {"reasoning_effort": "low"}
SWITCHES = ("thinking", "enable_thinking", "reasoning_effort", "chat_template_kwargs")
DOUBLE = [("double", {"number": 2})]


def double(number: int) -> int:
    """Double a number."""
    return number * 2


def halve(number: int) -> int:
    """Halve a number."""
    return number // 2


def agent_on(server, spec, model=None, **options):
    options = {"tools": [double, halve], "protocol": "functions"} | options
    return Agent(Model(spec, base_url=server.url, api_key="key", **(model or {})), **options)


def first_body(spec, **model):
    with ModelServer(lambda body: "Four.") as server:
        assert agent_on(server, spec, model).run("?").answer == "Four."
    return server.requests[0].body


def messages_with_calls(request):
    return [message for message in request.messages if "tool_calls" in message]


@pytest.mark.parametrize(
    "vendor", [vendor for vendor in VENDORS if vendor.models], ids=lambda v: v.name
)
def test_every_row_names_real_quirks(vendor):
    assert all(list(Quirks(**changes).notes()) or not changes for changes in vendor.models.values())


@pytest.mark.parametrize(
    ("spec", "off", "on"),
    [
        ("zhipu:glm-5.2", OFF, ON),
        ("zhipu:glm-5.3-flash", ON | LOW, {}),
        ("zhipu:glm-5.4", ON | LOW, {}),
        ("openai", {"reasoning_effort": "none"}, {}),
        ("openai:gpt-5.6-luna", {"reasoning_effort": "none"}, {}),
        ("openai:gpt-6.1-sol", LOW, {}),
        ("openai:gpt-4.1", {}, {}),
        ("kimi:kimi-k2.6", OFF, ON),
        ("kimi:kimi-k2.7-code", {}, {}),
        ("kimi:kimi-k3.1-pro", LOW, {}),
        ("kimi:moonshot-v1-8k", {}, {}),
        ("doubao:doubao-seed-2-0-pro", OFF, ON),
        ("hunyuan:hy4-flash", OFF, ON),
        ("hunyuan:kimi-k3", {}, {}),
        ("minimax:MiniMax-M3", OFF, {"thinking": {"type": "adaptive"}}),
        ("minimax:MiniMax-M2.7", {}, {}),
        ("ernie", {}, {"enable_thinking": True}),
        ("ernie:ernie-5.0-thinking-preview", {"enable_thinking": False}, {"enable_thinking": True}),
        ("ernie:deepseek-v4-pro", OFF, ON),
        ("ernie:glm-5.3", {}, {}),
        ("xinference:m", {"enable_thinking": False}, {"enable_thinking": True}),
        (
            "sglang:m",
            *(
                {"chat_template_kwargs": {"enable_thinking": b, "thinking": b}}
                for b in (False, True)
            ),
        ),
        ("lmstudio:m", {}, {}),
        ("ollama:qwen3:4b", {}, {}),
        ("ollama:qwen3:4b-instruct", {"reasoning_effort": "none"}, {}),
    ],
)
def test_the_thinking_switch(spec, off, on):
    bodies = (first_body(spec), first_body(spec, thinking=True))
    assert [{name: body[name] for name in SWITCHES if name in body} for body in bodies] == [off, on]


def test_gpt_6_is_sent_a_temperature_only_while_it_does_not_think():
    assert "temperature" in first_body("openai")
    assert "temperature" not in first_body("openai", thinking=True)
    assert "temperature" not in first_body("openai", extra_body={"reasoning_effort": "high"})


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("qwen", {"thinking": True}),
        ("ernie", {"thinking": True}),
        ("lmstudio:m", {"thinking": True}),
        ("vllm:Qwen3-4B-Thinking-2507", {}),
        ("ollama:qwen3:4b", {}),
        ("qwen", {"extra_body": {"enable_thinking": True}}),
        ("deepseek", {"extra_body": ON}),
        ("ollama:m", {"extra_body": {"reasoning_effort": "high"}}),
        ("openai:m", {"extra_body": {"chat_template_kwargs": {"enable_thinking": True}}}),
    ],
)
def test_a_model_that_is_known_to_think_is_sent_only_a_temperature_that_was_given(spec, options):
    assert "temperature" not in first_body(spec, **options)
    assert first_body(spec, temperature=0, **options)["temperature"] <= 0.01


@pytest.mark.parametrize(
    "extra_body", [{}, OFF, {"enable_thinking": False}, {"reasoning_effort": "none"}]
)
def test_a_model_that_does_not_think_is_sent_temperature_0(extra_body):
    assert first_body("qwen", extra_body=extra_body)["temperature"] == 0


@pytest.mark.parametrize("given", [None, 0])
@pytest.mark.parametrize(
    "first",
    [
        Reply(action("double", number=2), reasoning="Hm."),
        Reply("<think>Hm.</think>" + action("double", number=2)),
        Reply(reasoning="Hm. " * 50, finish="length"),
        Reply("<think>" + "Hm. " * 50, finish="length"),
        Failure(400, message="The value of the enable_thinking parameter is restricted to True."),
    ],
    ids=["field", "tags", "loop in a field", "loop in tags", "refused switch"],
)
def test_so_is_a_model_that_is_found_to_think(driver, first, given):
    with ModelServer([first, answer("4")]) as server:
        assert (
            driver.run(
                agent_on(server, "qwen", {"temperature": given}, protocol="react"), "?"
            ).answer
            == "4"
        )
    assert [request.body.get("temperature") for request in server.requests] == [0, given]


def test_ollama_gets_its_reasoning_back_under_its_own_name():
    with ModelServer([Reply(reasoning="Twice, then.", tool_calls=DOUBLE), "Four."]) as server:
        agent_on(server, "ollama:m").run("?")
    [message] = messages_with_calls(server.requests[1])
    assert message["reasoning"] == "Twice, then." and "reasoning_content" not in message


def test_a_switch_that_is_refused_in_chinese_is_left_out():
    refusal = Failure(
        400, code="1210", message="该模型始终思考，不支持关闭思考；请使用 low、high 或 max。"
    )
    with ModelServer(lambda body: refusal if "thinking" in body else "Four.") as server:
        assert agent_on(server, "zhipu:glm-9").run("?").answer == "Four."


def test_reasoning_goes_back_after_a_resume_and_in_the_next_turn(driver, tmp_path):
    script = [Reply(reasoning="Twice, then.", tool_calls=DOUBLE), Failure(503), "Four.", "Yes."]
    with ModelServer(script) as server:

        def agent():
            return agent_on(server, "kimi:kimi-k3", {"retries": 0}, store=tmp_path / "runs.db")

        with pytest.raises(UnavailableError) as caught:
            driver.run(agent(), "?")
        result = driver.resume(agent(), caught.value.run_id)
        driver.run(agent(), "Sure?", history=result.messages)
    for request in server.requests[1:]:
        assert [each["reasoning_content"] for each in messages_with_calls(request)] == [
            "Twice, then."
        ]


@pytest.mark.parametrize(
    ("spec", "thinking", "sent"),
    [
        ("deepseek", True, ""),
        ("deepseek", False, None),
        ("openai:deepseek-v4-pro", False, ""),  # Nothing here has turned its thinking off.
        ("kimi:kimi-k2.6", True, "."),
        ("kimi:kimi-k2.6", False, None),
        ("siliconflow:Pro/moonshotai/Kimi-K2.5", True, "."),
        ("qwen", True, None),
    ],
)
def test_a_call_that_had_no_reasoning(spec, thinking, sent):
    with ModelServer([Reply(tool_calls=DOUBLE), "Four."]) as server:
        agent_on(server, spec, {"thinking": thinking}).run("?")
    assert messages_with_calls(server.requests[1])[0].get("reasoning_content") == sent


@pytest.mark.parametrize("mirrored", [False, True])
def test_minimax_has_its_reasoning_in_details(mirrored):
    def thought(text):
        details = [
            {"type": "reasoning.text", "format": "MiniMax-response-v1", "index": 0, "text": text}
        ]
        return delta(reasoning_details=details, reasoning_content=text if mirrored else None)

    call = {"index": 0, "id": "c", "function": {"name": "double", "arguments": '{"number": 2}'}}
    first = Raw(
        [thought("Twice,"), thought(" then."), delta(tool_calls=[call], finish="tool_calls")]
    )
    with ModelServer([first, "Four."]) as server:
        agent_on(server, "minimax:MiniMax-M2.7").run("?")
    [message] = messages_with_calls(server.requests[1])
    assert [each["text"] for each in message["reasoning_details"]] == ["Twice, then."]


def test_a_server_that_takes_no_reasoning_back_is_sent_no_more():
    refusal = Failure(400, message="'messages.2': property 'reasoning_content' is unsupported")
    calling = Reply(reasoning="Hm.", tool_calls=DOUBLE)
    with ModelServer([calling, refusal, "Four.", calling, "Four."]) as server:
        agent = agent_on(server, "openai:m")
        assert agent.run("?").answer == agent.run("?").answer == "Four."
    assert ["Hm." in str(request.body) for request in server.requests] == [
        False,
        True,
        False,
        False,
        False,
    ]


NAMES = ["天气", "气温", "files.read", "files_read", "_hidden", "3d", "a" * 100]


@pytest.mark.parametrize("in_text", [False, True])
@pytest.mark.parametrize("place", range(len(NAMES)))
def test_any_tools_name_is_sent_in_ascii_and_read_back(place, in_text):
    def script(body):
        name, arguments = body["tools"][place]["function"]["name"], {"number": 2}
        if body["messages"][-1]["role"] == "tool":
            return "Four."
        markup = f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
        return markup if in_text else Reply(tool_calls=[(name, arguments)])

    with ModelServer(script) as server:
        result = agent_on(server, "kimi:m", tools=[tool(double, name=name) for name in NAMES]).run(
            "?"
        )
    assert [(step.tool, step.observation) for step in result.steps] == [(NAMES[place], "4")]
    first, second = server.requests
    offered = [each["function"] for each in first.body["tools"]]
    assert all(re.fullmatch(r"[A-Za-z][\w-]{0,63}", each["name"], re.ASCII) for each in offered)
    assert NAMES[place] in str(offered[place])
    assert second.body["tools"] == first.body["tools"]
    assert (
        messages_with_calls(second)[0]["tool_calls"][0]["function"]["name"]
        == offered[place]["name"]
    )


def test_a_chosen_tool_is_named_as_it_was_offered():
    with ModelServer(lambda body: Reply(tool_calls=[("天气", {"number": 2})])) as server:
        agent = agent_on(server, "openai:m", tools=[tool(double, name="天气")])
        assert agent.decide("?", tool_choice="天气").tool == "天气"
    body = server.requests[0].body
    assert body["tool_choice"]["function"]["name"] == body["tools"][0]["function"]["name"] != "天气"


NAMED, BOTH = {"type": "function", "function": {"name": "double"}}, ["double", "halve"]


def offer(request):
    body = request.body
    return [each["function"]["name"] for each in body.get("tools", ())], body.get("tool_choice")


@pytest.mark.parametrize(
    ("spec", "thinking", "named", "required", "none"),
    [
        ("ernie", False, (BOTH, NAMED), "required", (BOTH, "none")),
        ("deepseek", False, (BOTH, NAMED), "required", (BOTH, "none")),
        ("deepseek", True, (["double"], None), None, (BOTH, "none")),
        ("qwen", True, (["double"], None), None, (BOTH, "none")),
        ("kimi:kimi-k2.6", False, (BOTH, NAMED), None, (BOTH, "none")),
        ("kimi:kimi-k2.6", True, (["double"], None), None, (BOTH, "none")),
        ("kimi:kimi-k3", False, (["double"], "required"), "required", (BOTH, "none")),
        ("llamacpp", False, (["double"], "required"), "required", (BOTH, "none")),
        ("lmstudio:m", False, (["double"], "required"), "required", (BOTH, "none")),
        *[
            (spec, False, (["double"], None), None, ([], None))
            for spec in ("zhipu:m", "minimax:m", "ollama:m")
        ],
    ],
)
def test_the_nearest_tool_choice_is_sent(spec, thinking, named, required, none):
    with ModelServer([Reply(tool_calls=DOUBLE), Reply(tool_calls=DOUBLE), "Four."]) as server:
        agent = agent_on(server, spec, {"thinking": thinking})
        for choice in ("double", "required", "none"):
            agent.decide("?", tool_choice=choice)
    assert list(map(offer, server.requests)) == [named, (BOTH, required), none]


@pytest.mark.parametrize(
    "message",
    [
        "Thinking mode does not support this tool_choice",
        "tool_choice 'specified' is incompatible with thinking",
    ],
)
def test_a_refused_tool_choice_is_weakened_and_the_reply_is_checked(driver, message):
    replies = ["Four.", Reply(tool_calls=DOUBLE)]

    def script(body):
        return Failure(400, message=message) if "tool_choice" in body else replies.pop(0)

    with ModelServer(script) as server:
        assert (
            driver.decide(agent_on(server, "deepseek"), "?", tool_choice="double").tool == "double"
        )
    assert list(map(offer, server.requests[:3])) == [
        (BOTH, NAMED),
        (["double"], "required"),
        (["double"], None),
    ]
    assert all(request.body["thinking"] == OFF["thinking"] for request in server.requests)


def test_qwen_is_told_that_it_may_make_several_calls():
    assert first_body("qwen")["parallel_tool_calls"] is True
    with ModelServer(answer("4")) as server:
        agent_on(server, "qwen", protocol="react").run("?")
    assert "parallel_tool_calls" not in server.requests[0].body


@pytest.mark.parametrize(
    ("spec", "refusal"),
    [
        ("xinference:m", Failure(400, {"detail": "Only ['qwen3'] support tool calls"})),
        (
            "openai:gpt-6-astra",
            Failure(
                400,
                param="reasoning_effort",
                message="Function tools with reasoning_effort are not supported",
            ),
        ),
    ],
)
def test_a_model_without_native_tools_is_pointed_to_a_text_protocol(spec, refusal):
    with ModelServer(refusal) as server, pytest.raises(RequestError, match='protocol="react"'):
        agent_on(server, spec).run("?")


EMPTY = Raw([delta(role="assistant"), delta(finish="stop"), DONE])


def test_lm_studios_empty_reply_to_a_long_prompt_is_a_full_context(driver):
    history = [{"role": role, "content": "word " * 2000} for role in ("user", "assistant")]
    with ModelServer(lambda body: EMPTY if len(str(body)) > 15_000 else "Four.") as server:
        agent = agent_on(server, "lmstudio:m")
        assert driver.run(agent, "?", history=history).answer == "Four."
        with pytest.raises(ContextError, match="LM Studio with a larger context"):
            driver.run(agent, "word " * 4000)


def test_lm_studios_empty_reply_to_a_short_prompt_is_asked_for_again():
    with ModelServer([EMPTY, "Four."]) as server:
        assert agent_on(server, "lmstudio:m").run("?").answer == "Four."
