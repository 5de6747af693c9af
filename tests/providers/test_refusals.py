"""A refused value is one request's problem, and only an unsupported field is remembered."""

import pytest

from react_agent import Agent, Model
from react_agent.errors import RequestError
from tests.helpers.model_server import Failure, ModelServer

ANSWER = "Final Answer: 4"


def double(number: int) -> int:
    """Double a number."""
    return number * 2


def agent_on(server, spec="qwen", **options):
    return Agent(Model(spec, base_url=server.url, api_key="key", **options), tools=[double])


def bodies(driver, refusal, spec="qwen", **options):
    """The body that is refused, the one that replaces it, and the one of a later run."""
    refusal = Failure(400, message=refusal) if isinstance(refusal, str) else refusal
    with ModelServer([refusal, ANSWER, ANSWER]) as server:
        agent = agent_on(server, spec, **options)
        assert driver.run(agent, "?").answer == driver.run(agent, "?").answer == "4"
    return [request.body for request in server.requests]


@pytest.mark.parametrize(
    ("name", "asked", "message", "allowed"),
    [
        (
            "max_tokens",
            99999,
            "<400> InternalError.Algo: Range of max_tokens should be [1, 4096]",
            4096,
        ),
        (
            "max_tokens",
            99999,
            "Invalid max_tokens value, the valid range of max_tokens is [1,8192]",
            8192,
        ),
        (
            "max_tokens",
            99999,
            "`max_tokens` is not valid: expected a value <= 4096, but got 99999",
            4096,
        ),
        (
            "max_tokens",
            99999,
            "max_tokens is too large: 99999. This model supports at most 16,384.",
            16384,
        ),
        ("max_tokens", 99999, "max_tokens: 99999 > 8192, which is the maximum allowed", 8192),
        ("max_tokens", 99999, "max_tokens must be between 1 and 2048.", 2048),
        ("max_tokens", 99999, "max_tokens参数非法：限制数值范围[1,32768]", 32768),
        ("max_tokens", 99999, "max_tokens不能超过4096", 4096),
        ("max_tokens", 99999, "max_tokens must be less than or equal to `512`", 512),
        (
            "max_tokens",
            99999,
            "max_tokens: greater than or equal to 1 and less than or equal to 64",
            64,
        ),
        (
            "max_tokens",
            99999,
            "parameter check failed, max_completion_tokens range is [1, 12288]",
            12288,
        ),
        ("max_tokens", 99999, "`max_new_tokens` must be <= 2048", 2048),
        ("max_tokens", 99999, "max_tokens can be at most 8k", None),
        ("max_tokens", 99999, "This model does not support max_tokens=99999", None),
        ("max_tokens", 99999, "max_tokens is too large", None),
        ("temperature", 1.5, "Temperature should be in [0.0, 1.0)", 0.99),
        ("temperature", 0, "temperature must be in (0, 1]", 0.01),
        (
            "temperature",
            1.5,
            "Unsupported value: 'temperature' does not support 1.5 with this model.",
            None,
        ),
        ("temperature", 1.5, "temperature 1.5 is not supported", None),
    ],
)
def test_a_bad_number_is_clamped_or_left_out_for_that_request_alone(
    driver, name, asked, message, allowed
):
    first, second, later = bodies(driver, message, **{name: asked})
    assert second == {
        key: value for key, value in (first | {name: allowed}).items() if value is not None
    }
    assert later == first


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        (
            "Invalid 'stop': array too long. Expected an array with maximum length 1.",
            lambda stops: stops[:1],
        ),
        ("stop: List should have at most 1 item after validation", lambda stops: stops[:1]),
        (
            "Each stop word can have at most 10 characters",
            lambda stops: [s for s in stops if len(s) <= 10],
        ),
        ("This model does not support stop sequences longer than a token", lambda stops: None),
        ("This model does not support stop words that hold a line break", lambda stops: None),
        ("stop is not supported when streaming logprobs", lambda stops: None),
    ],
)
def test_bad_stop_words_are_that_requests_problem(driver, message, kept):
    first, second, later = bodies(driver, message)
    assert second.get("stop") == (kept(first["stop"]) or None) != first["stop"]
    assert later == first


@pytest.mark.parametrize(
    ("spec", "name"), [("llamacpp", "grammar"), ("vllm:m", "structured_outputs")]
)
@pytest.mark.parametrize(
    "message", ["Failed to parse grammar", "Invalid grammar: unsupported rule"]
)
def test_a_grammar_that_does_not_compile_is_that_requests_problem(driver, spec, name, message):
    assert [name in body for body in bodies(driver, message, spec)] == [True, False, True]


@pytest.mark.parametrize(
    "message",
    [
        "Unsupported parameter: 'stop' is not supported with this model.",
        "Unrecognized request argument supplied: stop",
        'json: unknown field "stop"',
        "unknown field `stop`, expected one of `model`, `temperature`, `tools`",
        "create() got an unexpected keyword argument 'stop'",
        "This model doesn't support the stop parameter",
        "该模型不支持参数stop",
    ],
)
def test_an_unsupported_field_is_remembered(driver, message):
    assert ["stop" in body for body in bodies(driver, message)] == [True, False, False]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("deepseek", "Thinking mode does not support this tool_choice"),
        (
            "deepseek",
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        ),
        ("deepseek", "Invalid request: thinking mode does not support images"),
        ("deepseek", "This model does not support thinking with a prefix"),
        ("qwen", "Json mode response is not supported when enable_thinking is true"),
        ("qwen", "logprobs are not supported when enable_thinking is set"),
    ],
)
def test_a_thinking_switch_is_not_dropped_over_something_else(driver, spec, message):
    with ModelServer([Failure(400, message=message), ANSWER]) as server:
        with pytest.raises(RequestError, match=message[-12:-1]):
            driver.run(agent_on(server, spec), "?")
        assert driver.run(agent_on(server, spec), "?").answer == "4"
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize(
    ("spec", "name", "message"),
    [
        (
            "zhipu:m",
            "thinking",
            "This model always engages in thinking and cannot be disabled; use low",
        ),
        (
            "qwen",
            "enable_thinking",
            "The value of the enable_thinking parameter is restricted to True.",
        ),
    ],
)
def test_a_switch_that_cannot_be_turned_off_is_left_out_of_that_request(
    driver, spec, name, message
):
    assert [name in body for body in bodies(driver, message, spec)] == [True, False, True]


def test_what_is_unsupported_while_thinking_is_still_sent_otherwise():
    with ModelServer(
        [Failure(400, message="temperature is not supported"), ANSWER, ANSWER]
    ) as server:
        agent_on(server, thinking=True, temperature=1).run("?")
        agent_on(server).run("?")
    assert ["temperature" in request.body for request in server.requests] == [True, False, True]


def test_the_cap_is_clamped_under_the_name_that_was_sent(driver):
    _, second, _ = bodies(
        driver, "Range of max_tokens should be [1, 10]", "minimax:m", max_tokens=500
    )
    assert second["max_completion_tokens"] == 10 and "max_tokens" not in second


def test_a_bound_that_keeps_moving_comes_to_an_end(driver):
    def script(body):
        return Failure(
            400, message=f"Range of max_tokens should be [1, {body.get('max_tokens', 2) - 1}]"
        )

    with ModelServer(script) as server, pytest.raises(RequestError, match="Range of max_tokens"):
        driver.run(agent_on(server, max_tokens=500), "?")
    assert [request.body.get("max_tokens") for request in server.requests] == [500, 499, None]


def test_corrections_add_up_and_outlast_a_retry(driver):
    script = [
        Failure(400, message="Range of max_tokens should be [1, 10]"),
        Failure(503, headers={"Retry-After": "0"}),
        Failure(400, message="temperature must be <= 1"),
        ANSWER,
    ]
    with ModelServer(script) as server:
        assert driver.run(agent_on(server, max_tokens=500, temperature=1.5), "?").answer == "4"
    assert server.requests[-1].body.items() >= {("max_tokens", 10), ("temperature", 1)}


def test_a_bad_value_in_extra_body_fails_in_the_servers_words(driver):
    refusal = Failure(400, message="<400> Range of max_tokens should be [1, 10]")
    with ModelServer(refusal) as server, pytest.raises(RequestError, match="Range of max_tokens"):
        driver.run(agent_on(server, extra_body={"max_tokens": 500}), "?")
