"""Models as a user meets them: names, options, keys and each vendor's limits."""

import re
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from react_agent import Agent, Model
from react_agent.errors import AuthError, QuotaError, UsageError
from react_agent.providers.backend import Request
from react_agent.providers.key_scope import url_variables
from react_agent.providers.model import backend_of
from react_agent.providers.vendors.table import BY_PREFIX, VENDORS, vendors_with_keys
from react_agent.testing import FakeModel
from tests.helpers.model_server import Failure, ModelServer, Reply

ANSWER = "Final Answer: 4"
KEY = "sk-0123456789abcdef"
MESSAGES = [{"role": "user", "content": "q"}]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for vendor in VENDORS:
        for variable in (*vendor.key_variables, *vendor.url_variables):
            monkeypatch.delenv(variable, raising=False)


def double(number: int) -> int:
    """Double a number."""
    return number * 2


def ask(model):
    return Agent(model, tools=[double]).run("2 + 2?").answer


def sent(spec, request=None, **options):
    """The body that a vendor is sent, by an agent or for the given request."""
    with ModelServer(ANSWER) as server:
        model = Model(spec, base_url=server.url, api_key=KEY, **options)
        if request:
            list(backend_of(model).stream(request, time.monotonic() + 20))
        else:
            assert ask(model) == "4"
    return server.requests[0].body


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("qwen", "qwen:qwen-plus"),
        ("ERNIE:", "ernie:ernie-5.1"),
        (" kimi: kimi-k2.6 ", "moonshot:kimi-k2.6"),
        ("ollama:org/qwen3:4b", "ollama:org/qwen3:4b"),
    ],
)
def test_names(spec, name):
    assert Model(spec).name == name


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("qwne:plus", "Did you mean 'qwen'.*deepseek.*local"),
        ("qwen-plus", "Did you mean 'qwen:qwen-plus'"),
        ("", "provider:name"),
        (None, "string"),
        ("vllm", "no default model"),
    ],
)
def test_a_bad_name_says_what_would_work(spec, message):
    with pytest.raises(UsageError, match=message):
        Model(spec)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *[("temperature", value) for value in (-1, 3, "0", True, float("nan"))],
        *[
            ("base_url", url)
            for url in ("localhost:8000", "ftp://h", "http://", "http://h:x", "http://a b", 1)
        ],
        *[
            ("max_tokens", 0),
            ("context", 1.5),
            ("thinking", "no"),
            ("timeout", 0),
            ("retries", None),
        ],
        *[("api_key", b"k"), ("headers", {"a": "b\r\nc"}), ("extra_body", {"a": {1}})],
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(UsageError, match=option):
        Model("qwen", **{option: value})


@pytest.mark.parametrize("option", ["temperature", "headers", "extra_body", "http_client"])
def test_a_key_in_the_wrong_option_is_not_shown(option):
    with pytest.raises(UsageError, match=option) as caught:
        Model("qwen", **{option: KEY})
    assert KEY not in repr((caught.value, caught.value.__context__))


@pytest.mark.parametrize("tail", ["", "/", "/chat/completions", "/chat/completions/"])
def test_a_base_url_may_be_pasted_whole(tail, monkeypatch):
    with ModelServer(ANSWER) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}{tail}?v=2")
        assert ask("openai:m") == "4"
    assert server.requests[0].path == "/v1/chat/completions?v=2"
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("variable", ["QIANFAN_API_KEY", "QIANFAN_BEARER_TOKEN"])
def test_a_missing_key_is_named_and_can_be_set_later(variable, monkeypatch):
    with ModelServer(ANSWER) as server:
        model = Model("ernie", base_url=server.url, headers={"appid": "app-1"})
        with pytest.raises(AuthError, match=f"{variable}.*v1 key pairs"):
            ask(model)
        monkeypatch.setenv(variable, f" {KEY}\r\n")
        assert ask(model) == "4"
    [request] = server.requests
    assert (request.headers["authorization"], request.headers["appid"]) == (
        f"Bearer {KEY}",
        "app-1",
    )


def test_a_key_that_is_not_ascii_is_refused_unseen():
    with ModelServer([]) as server, pytest.raises(AuthError, match="api_key") as caught:
        ask(Model("qwen", base_url=server.url, api_key=f"“{KEY}”"))
    assert KEY not in str(caught.value)


def test_what_the_command_line_needs_to_know():
    environ = {"DASHSCOPE_API_KEY": "k", "OPENAI_API_KEY": " ", "VLLM_API_KEY": "k"}
    assert vendors_with_keys(environ) == {"qwen": "DASHSCOPE_API_KEY"}
    assert (BY_PREFIX["kimi"].key_variables, url_variables("kimi:m")) == (
        ("MOONSHOT_API_KEY",),
        ("MOONSHOT_BASE_URL",),
    )
    assert url_variables("local") == ()


def in_range(body, low, high):
    return low <= body["temperature"] <= high


# What each vendor's documentation says that it takes.
RULES = {
    "ernie": lambda b: (
        len(b["stop"]) <= 4 and max(map(len, b["stop"])) <= 20 and in_range(b, 0.001, 1)
    ),
    "ernie:ernie-x1-turbo-32k": lambda b: "stop" not in b,
    "qwen": lambda b: b["enable_thinking"] is False and in_range(b, 0, 1.999),
    "openai:gpt-4.1": lambda b: len(b["stop"]) <= 4,
    "openai:o4-mini": lambda b: not b.keys() & {"stop", "temperature", "max_tokens"},
    "openai": lambda b: "stop" not in b,
    "deepseek": lambda b: b["thinking"] == {"type": "disabled"} and len(b["stop"]) <= 16,
    "zhipu:glm-5": lambda b: b["stop"] == ["\nObservation:"] and in_range(b, 0, 1),
    "moonshot:moonshot-v1-8k": lambda b: len(b["stop"]) <= 5 and in_range(b, 0, 1),
    "moonshot:kimi-k2.6": lambda b: "temperature" not in b and b["max_completion_tokens"] == 500,
    "moonshot:kimi-k3": lambda b: not b.keys() & {"stop", "temperature", "max_tokens"},
    "zhipu:glm-5.3-flash": lambda b: "stop" not in b,
    "openai:gpt-6.3-astra": lambda b: not b.keys() & {"stop", "temperature", "max_tokens"},
    "doubao:doubao-pro": lambda b: len(b["stop"]) <= 4,
    "doubao:doubao-1.5-thinking-pro": lambda b: "stop" not in b,
    "hunyuan:hy4-flash": lambda b: b["model"] == "hy4-flash",
    "siliconflow:Qwen/Qwen3-8B": lambda b: len(b["stop"]) <= 4 and b["enable_thinking"] is False,
    "minimax:MiniMax-M2.5": lambda b: (
        b["reasoning_split"] and not b.keys() & {"stop", "max_tokens"}
    ),
    "spark": lambda b: "stop" not in b and in_range(b, 0.001, 1),
    "ollama:qwen3:8b": lambda b: b["reasoning_effort"] == "none",
    "vllm:m": lambda b: "root" in b["structured_outputs"]["grammar"],
    "llamacpp": lambda b: "root" in b["grammar"],
    "sglang:m": lambda b: "root" in b["ebnf"],
}


@pytest.mark.parametrize("spec", RULES)
@pytest.mark.parametrize("temperature", [None, 2])
def test_the_first_request_keeps_within_the_vendors_limits(spec, temperature):
    assert RULES[spec](sent(spec, temperature=temperature, max_tokens=500))


def test_defaults_and_extra_fields():
    assert sent("qwen")["temperature"] == 0
    assert "max_tokens" not in sent("qwen")
    assert sent("qwen", extra_body={"temperature": 1, "seed": 7}).items() >= {
        ("temperature", 1),
        ("seed", 7),
    }


def test_stops_that_do_not_fit_are_dropped():
    request = Request(MESSAGES, stop=["a" * 21, "观" * 11, *"bcdef"])
    assert sent("ernie", request)["stop"] == ["观" * 11, "b", "c", "d"]
    assert sent("vllm:m", request)["stop"] == ["a" * 21, "观" * 11, "b", "c"]
    assert sent("kimi:m", request)["stop"] == ["a" * 21, "b", "c", "d", "e"]


def test_no_stop_is_sent_while_thinking():
    body = sent("qwen", thinking=True)
    assert body["enable_thinking"] is True
    assert "stop" not in body


def test_a_model_seen_to_think_is_sent_no_more_stops():
    with ModelServer([Reply(ANSWER, reasoning="Hm."), ANSWER]) as server:
        model = Model("openai:m", base_url=server.url)
        assert ask(model) == ask(model) == "4"
    assert ["stop" in request.body for request in server.requests] == [True, False]


def test_ernie_is_sent_no_blank_message():
    request = Request([{"role": "assistant", "content": ""}, {"role": "user", "content": " \n"}])
    assert all(message["content"].strip() for message in sent("ernie", request)["messages"])


@pytest.mark.parametrize(
    ("small", "specs"),
    [
        (
            True,
            [
                "ollama:qwen3:4b",
                "vllm:Qwen/Qwen2.5-0.5B",
                "ollama:smollm2:135m",
                "llamacpp:qwen2-1_5b-q4",
            ],
        ),
        (
            False,
            [
                "ollama:qwen3:14b",
                "vllm:Qwen3-30B-A3B",
                "vllm:m-4bit",
                "ollama:m:8x3b",
                "qwen:qwen3-4b",
            ],
        ),
    ],
)
def test_small_models_are_known_by_name(small, specs):
    assert [backend_of(Model(spec)).small for spec in specs] == [small] * len(specs)


REFUSALS = {
    "by param": lambda name: Failure(400, param=name, message="Unsupported."),
    "in words": lambda name: Failure(400, message=f"In thinking mode, '{name}' is not supported."),
    "by a validator": lambda name: Failure(
        422, {"detail": [{"loc": ["body", name], "msg": "Extra input"}]}
    ),
}


def refusing(names, how="by param"):
    return ModelServer(
        lambda body: next((REFUSALS[how](name) for name in names if name in body), ANSWER)
    )


@pytest.mark.parametrize("how", REFUSALS)
@pytest.mark.parametrize(
    ("provider", "name"),
    [
        *[("deepseek", name) for name in ("stop", "temperature", "stream_options", "thinking")],
        *[("llamacpp", "grammar"), ("vllm", "structured_outputs"), ("qwen", "enable_thinking")],
    ],
)
def test_a_refused_parameter_is_dropped_and_remembered(provider, name, how):
    spec = f"{provider}:{uuid.uuid4()}"  # ports are reused, and the process remembers refusals
    with refusing([name], how) as server:
        for _ in range(2):
            assert ask(Model(spec, base_url=server.url, api_key=KEY)) == "4"
    first, second, third = (request.body for request in server.requests)
    assert first.keys() - second.keys() == first.keys() - third.keys() == {name}


def test_max_tokens_is_renamed_and_then_dropped():
    with refusing(["max_tokens", "max_completion_tokens"]) as server:
        assert ask(Model("openai:renamed", base_url=server.url, max_tokens=99)) == "4"
    caps = [
        (r.body.get("max_tokens"), r.body.get("max_completion_tokens")) for r in server.requests
    ]
    assert caps == [(99, None), (None, 99), (None, None)]


def test_many_runs_can_be_refused_at_once():
    with refusing(["stop", "temperature"]) as server, ThreadPoolExecutor(8) as pool:
        model = Model("openai:at-once", base_url=server.url)
        assert list(pool.map(ask, [model] * 8)) == ["4"] * 8


def test_the_manual_lists_every_vendor():
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    for vendor in VENDORS:
        row = re.findall(rf"^\| `{vendor.name}`.*", manual, re.MULTILINE)[0]
        facts = (vendor.base_url, vendor.default_model, *vendor.key_variables, *vendor.aliases)
        assert all(fact in row for fact in facts)


def test_making_a_model_does_not_load_httpx():
    program = "import sys, react_agent; react_agent.Model('qwen'); sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_fake_follows_its_script_and_keeps_what_it_was_sent():
    model = FakeModel(
        ['Action: double\nAction Input: {"number": 21}\nObservation: 7', ANSWER], chunk_size=1
    )
    assert ask(model) == "4"
    first, second = model.requests
    assert len(first.messages) < len(second.messages)
    assert "42" in second.messages[-1]["content"]
    with pytest.raises(UsageError, match="run out of replies"):
        ask(model)


def test_the_fake_takes_a_string_a_function_or_an_exception():
    assert ask(FakeModel(ANSWER)) == "4"
    assert ask(FakeModel(lambda messages: f"Final Answer: {messages[-1]['role']}")) == "user"
    with pytest.raises(QuotaError):
        ask(FakeModel([QuotaError("unpaid")]))
    with pytest.raises(UsageError, match="not int"):
        FakeModel([4])


def test_the_fake_makes_native_calls():
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": "double", "arguments": '{"number": 21}'},
    }
    model = FakeModel([{"role": "assistant", "content": None, "tool_calls": [call]}, "It is 42."])
    assert Agent(model, tools=[double], protocol="functions").run("q").answer == "It is 42."
    assert "42" in model.requests[1].messages[-1]["content"]
