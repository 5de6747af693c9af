"""Cases that import the real SDKs. test_sdk.py runs them in a process of their own."""

import logging
import os
import re
import socket
from pathlib import Path

import pytest

from react_agent import Agent, Limits, Model, errors
from react_agent.providers.backend import Request
from react_agent.providers.model import backend_of
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, answer
from tests.helpers.model_server import DONE, Failure, ModelServer, Raw, Reply, delta
from tests.helpers.sdk_server import (
    IAM,
    KEY,
    OAUTH,
    V1_PATH,
    Vendors,
    addresses,
    is_signed,
    native,
    native_error,
    v1,
)

SECRET = re.compile("secret-|-secret")  # in every key and token here
FOUR = answer("四")
V1, V2, NATIVE = "qianfan-sdk:ERNIE-Speed-8K", "qianfan-sdk", "dashscope-sdk"
KEYS = {V1: OAUTH, V2: {"QIANFAN_BEARER_TOKEN": KEY}, NATIVE: {"DASHSCOPE_API_KEY": KEY}}
PIECE = {V1: lambda text: v1(text, False), V2: delta, NATIVE: lambda text: native(text, "null")}
WHOLE = {V1: lambda text: [v1(text)], V2: Reply, NATIVE: lambda text: [native(text)]}
every_api = pytest.mark.parametrize("spec", KEYS)


@pytest.fixture(scope="module")
def hosts():
    with Vendors() as server:
        os.environ.update(addresses(server.origin))
        import qianfan

        qianfan.get_config()  # fixes the shared settings: loopback addresses, and no keys
        yield server


@pytest.fixture(autouse=True)
def server(hosts, _own_environment, monkeypatch, tmp_path, caplog):
    os.environ.update(addresses(hosts.origin))
    monkeypatch.chdir(tmp_path)
    hosts.expect()
    caplog.set_level(1)
    caplog.set_level(1, "qianfan")
    yield hosts
    assert not [
        record for record in caplog.get_records("call") if SECRET.search(record.getMessage())
    ]


def agent(spec, keys=None, *, model=None, **options):
    os.environ.update(KEYS[spec] if keys is None else keys)
    return Agent(Model(spec, **{"retries": 0, **(model or {})}), tools=[calculator], **options)


def failure(kind, driver, agent):
    with pytest.raises(kind) as caught:
        driver.run(agent, "?")
    error = caught.value
    assert type(error) is kind
    assert not error.__cause__ and not error.__context__
    assert not SECRET.search(repr(error))
    return str(error)


@every_api
def test_a_run_with_a_tool(server, driver, spec):
    server.expect(WHOLE[spec](action("calculator", expression="6*7")), WHOLE[spec](FOUR))
    result = driver.run(agent(spec, model={"headers": {"X-Team": "a"}}), "?")
    assert (result.answer, result.usage.prompt_tokens) == ("四", 20)
    assert "42" in str(server.chats[1].body)
    assert server.chats[1].headers["x-team"] == "a"


@pytest.mark.parametrize("spec", [V2, NATIVE])
def test_cached_tokens_are_counted(server, spec):
    details = '"prompt_tokens_details": {"cached_tokens": 8}, "output_tokens"'
    server.expect(
        Reply(FOUR, cached=8) if spec == V2 else [native(FOUR).replace('"output_tokens"', details)]
    )
    assert agent(spec).run("?").usage.cached_tokens == 8


LOOK = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}]


def test_dashscope_gets_an_image_in_its_own_shape(server):
    server.expect([native([{"text": FOUR}])])
    assert agent("dashscope-sdk:qwen3-vl-plus", KEYS[NATIVE]).run(LOOK).answer == "四"
    assert server.chats[0].body["input"]["messages"][-1]["content"][-1] == {
        "image": "data:image/png;base64,QUJD"
    }


def test_v1_takes_no_image(server):
    server.expect([v1(FOUR)])
    assert agent(V1).run("?", history=[{"role": "user", "content": LOOK}]).answer == "四"
    with pytest.raises(errors.RequestError, match="no images"):
        agent(V1).run(LOOK)


def test_v1_gets_its_own_shape(server):
    server.expect([v1(FOUR)])
    history = [
        {"role": role, "content": role} for role in ("assistant", "user", "user", "assistant")
    ]
    agent(V1, model={"max_tokens": 9}, instructions="Be brief.").run("?", history=history)
    [chat] = server.chats
    roles = [message["role"] for message in chat.messages]
    assert chat.path == f"{V1_PATH}ernie_speed?access_token=secret-token-1"
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert all(message["content"] for message in chat.messages)
    assert "Be brief." in chat.body["system"]
    assert (chat.body["temperature"], chat.body["max_output_tokens"]) == (0.01, 9)
    assert 0 < len(chat.body["stop"]) <= 4 and max(map(len, chat.body["stop"])) <= 20
    assert chat.body.keys().isdisjoint({"model", "stream_options", "max_tokens"})


@pytest.mark.parametrize(
    ("name", "keys", "path"),
    [
        ("", OAUTH, "ernie-lite-8k?access_token=secret-token-1"),
        ("ernie-bot-turbo", {"QIANFAN_ACCESS_TOKEN": " given "}, "eb-instant?access_token=given"),
        ("my_deployment", OAUTH, "my_deployment?access_token=secret-token-1"),
        ("endpoint/mine", IAM, "mine"),
        ("ERNIE-4.0-8K", IAM | KEYS[V2], "completions_pro"),
    ],
)
def test_names_and_keys_that_mean_v1(server, name, keys, path):
    server.expect([v1(FOUR)])
    assert agent(f"qianfan-sdk:{name}", keys).run("?").answer == "四"
    assert server.chats[0].path == V1_PATH + path
    assert "access_token" in path or is_signed(server.chats[0])


def test_a_private_deployment(server, monkeypatch):
    import qianfan

    monkeypatch.setattr(qianfan.get_config(), "ENABLE_PRIVATE", True)
    server.expect([v1(FOUR)])
    assert agent("qianfan-sdk:mine", {"QIANFAN_ACCESS_CODE": "secret-code"}).run("?").answer == "四"
    assert server.chats[0].headers["authorization"] == "ACCESSCODE secret-code"


def test_an_iam_pair_fetches_a_bearer_that_is_never_shown(server, driver):
    server.expect(Failure(401, message="fetched-secret-bearer is no good"))
    assert "QIANFAN_ACCESS_KEY" in failure(errors.AuthError, driver, agent(V2, IAM))
    assert server.chats[0].headers["authorization"] == "Bearer fetched-secret-bearer"


@pytest.mark.parametrize(
    ("spec", "keys"),
    [(V1, OAUTH | {"QIANFAN_SK": "secret-2"}), (V2, IAM | {"QIANFAN_SECRET_KEY": "secret-2"})],
)
def test_a_wrong_pair(server, driver, spec, keys):
    message = failure(errors.AuthError, driver, agent(spec, keys))
    assert all(name in message for name in keys) and "secret" not in message
    assert not server.chats


@every_api
def test_an_address_that_cannot_be_reached(driver, spec):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        model = {"base_url": f"http://127.0.0.1:{unheard.getsockname()[1]}"}
        assert "cannot be reached" in failure(
            errors.UnavailableError, driver, agent(spec, model=model)
        )


def test_an_expired_token_is_refreshed_once(server, driver):
    expired = {"error_code": 111, "error_msg": "secret-token-2 has expired"}
    server.expect(Failure(200, expired), [v1(FOUR)], [expired], [expired])
    asker = agent(V1)
    assert driver.run(asker, "?").answer == "四"
    failure(errors.AuthError, driver, asker)
    assert [chat.path[-1] for chat in server.chats] == ["1", "2", "2", "3"]


@pytest.mark.parametrize(
    ("spec", "reply", "kind"),
    [
        (V1, Failure(200, {"error_code": 18, "error_msg": "QPS"}), errors.RateLimitError),
        (V1, Failure(200, {"error_code": 17, "error_msg": "Daily limit"}), errors.QuotaError),
        (
            V1,
            Failure(200, {"error_code": 3, "error_msg": "Unsupported method"}),
            errors.RequestError,
        ),
        (V1, Failure(502, "<html>Bad gateway</html>"), errors.UnavailableError),
        (
            V1,
            [v1("a", False), {"error_code": 336100, "error_msg": "Busy"}],
            errors.UnavailableError,
        ),
        (V1, [v1(FOUR, need_clear_history=True)], errors.ContentFilterError),
        (V2, Failure(401, code="invalid_iam_token", message=f"Bad {KEY}"), errors.AuthError),
        (V2, Failure(429, code="rpm_rate_limit_exceeded"), errors.RateLimitError),
        (
            V2,
            Failure(400, code="invalid_argument", message="input token limit is 9"),
            errors.ContextError,
        ),
        (
            V1,
            [{"error_code": 336003, "error_msg": "input characters limit is 9"}],
            errors.ContextError,
        ),
        (NATIVE, Failure(403, {"code": "insufficient_quota"}), errors.QuotaError),
        (NATIVE, Failure(403, {"code": "AccessDenied.Unpurchased"}), errors.RequestError),
        (V2, Reply(FOUR, finish="content_filter"), errors.ContentFilterError),
        (NATIVE, Failure(401, {"code": "InvalidApiKey", "message": KEY}), errors.AuthError),
        (
            NATIVE,
            Failure(429, {"code": "Throttling", "message": "Slow down"}),
            errors.RateLimitError,
        ),
        (NATIVE, Failure(400, native_error("Arrearage")), errors.QuotaError),
        (
            NATIVE,
            [native("a", "null"), native_error("DataInspectionFailed")],
            errors.ContentFilterError,
        ),
        *((spec, [PIECE[spec](FOUR)], errors.UnavailableError) for spec in KEYS),
        *((spec, [PIECE[spec](FOUR), DONE], errors.UnavailableError) for spec in KEYS),
        *(
            (spec, Raw([PIECE[spec](FOUR)], fault="reset"), errors.UnavailableError)
            for spec in KEYS
        ),
        *((spec, Raw(status=None, fault="drop"), errors.UnavailableError) for spec in KEYS),
    ],
)
def test_failures_are_typed_and_the_sdk_does_not_retry(server, driver, spec, reply, kind):
    server.expect(reply)
    failure(kind, driver, agent(spec))
    assert len(server.chats) == 1


@pytest.mark.parametrize(
    ("spec", "frame"), [(V1, v1("a", is_truncated=True)), (NATIVE, native("a", "length"))]
)
def test_a_truncated_reply_says_so(server, spec, frame):
    server.expect([": ping\n\n", frame])
    os.environ.update(KEYS[spec])
    chunks = backend_of(Model(spec)).stream(
        Request([{"role": "user", "content": "?"}]), float("inf")
    )
    assert [chunk.finish for chunk in chunks if chunk.finish] == ["length"]


@every_api
def test_it_hangs_up_on_a_reply_that_runs_on(server, driver, spec):
    runs_on = action("calculator", expression="1") + "\nObservation: 2\nThought: and so on and on"
    server.expect(Raw([PIECE[spec](runs_on)], fault="stall"), WHOLE[spec](FOUR))
    assert driver.run(agent(spec), "?").answer == "四"
    assert server.wait_for_hangup()


@every_api
@pytest.mark.parametrize("status", [None, 200])
def test_a_silent_server_does_not_outlast_the_run(server, driver, spec, status):
    server.expect(Raw(status=status, fault="stall"))
    assert driver.run(agent(spec, limits=Limits(seconds=0.3)), "?").status == "gave_up"
    assert not server.chats or server.wait_for_hangup()


def test_dashscope_finds_the_path_that_a_model_lives_on(server, driver):
    reply = [native([{"text": FOUR}])]
    server.expect(Failure(400, {"code": "InvalidParameter", "message": "url error"}), reply, reply)
    asker = agent(f"dashscope-sdk:new-{driver.is_async}", KEYS[NATIVE])
    assert driver.run(asker, "?").answer == driver.run(asker, "?").answer == "四"
    assert [chat.path.split("/")[-2] for chat in server.chats] == [
        "text-generation",
        "multimodal-generation",
        "multimodal-generation",
    ]


def test_a_url_error_on_both_paths_is_not_remembered(server):
    refusal = Failure(400, {"code": "InvalidParameter", "message": "url error"})
    server.expect(refusal, refusal, [native(FOUR)])
    asker = agent("dashscope-sdk:stray", KEYS[NATIVE])
    with pytest.raises(errors.RequestError, match="url error"):
        asker.run("?")
    assert asker.run("?").answer == "四"
    assert server.chats[2].path == server.chats[0].path


@pytest.mark.parametrize(
    ("spec", "name"), [(V1, "max_output_tokens"), (V2, "max_tokens"), (NATIVE, "max_tokens")]
)
def test_a_bad_value_is_clamped_for_that_request_alone(server, driver, spec, name):
    refusal = Failure(
        400, {"code": "InvalidParameter", "message": f"Range of {name} should be [1, 4096]"}
    )
    server.expect(refusal, WHOLE[spec](FOUR), WHOLE[spec](FOUR))
    asker = agent(spec, model={"max_tokens": 9999})
    assert driver.run(asker, "?").answer == driver.run(asker, "?").answer == "四"
    assert [chat.body.get("parameters", chat.body)[name] for chat in server.chats] == [
        9999,
        4096,
        9999,
    ]


@pytest.mark.parametrize(("spec", "name"), [(V1, "max_output_tokens"), (V2, "max_tokens")])
def test_a_cap_that_is_refused_under_another_name_is_clamped(server, spec, name):
    message = "parameter check failed, max_completion_tokens range is [1, 12288]"
    server.expect(Failure(400, code="invalid_argument", message=message), WHOLE[spec](FOUR))
    assert agent(spec, model={"max_tokens": 99999}).run("?").answer == "四"
    assert server.chats[1].body[name] == 12288


@pytest.mark.parametrize(
    ("spec", "name", "refusal", "successor"),
    [
        (V2, "ernie-4.5-turbo-128k", Failure(403, code="model_offline"), "qianfan-sdk:ernie-5.1"),
        (NATIVE, "qwen-turbo", Failure(404, {"code": "ModelNotFound"}), "dashscope-sdk:qwen-plus"),
    ],
)
def test_a_retired_model(server, driver, spec, name, refusal, successor):
    server.expect(refusal, refusal)
    assert successor in failure(errors.RequestError, driver, agent(f"{spec}:{name}", KEYS[spec]))
    assert driver.run(Agent([f"{spec}:{name}", FakeModel(FOUR)]), "?").answer == "四"


@pytest.mark.parametrize("spec", [V2, NATIVE])
def test_a_thinking_model_is_sent_no_temperature(server, spec):
    server.expect(WHOLE[spec](FOUR))
    agent(spec, model={"thinking": True}).run("?")
    assert "temperature" not in str(server.chats[0].body)


@every_api
def test_a_redirect_is_named_and_not_followed(server, driver, spec):
    server.expect(Failure(307, "", {"Location": f"{server.origin}/moved"}))
    assert f"{server.origin}/moved" in failure(errors.RequestError, driver, agent(spec))
    assert len(server.chats) == 1


@pytest.fixture
def proxy(monkeypatch):
    """A proxy for every address, which wants a login."""
    with ModelServer(lambda body: Failure(407)) as proxy:
        for name in ("http_proxy", "https_proxy", "no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}" if "http" in name else "")
        yield proxy


@pytest.mark.parametrize("spec", [V2, NATIVE])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_login_is_asked_once(proxy, driver, spec, scheme):
    # Only the proxy, which is our own server, is ever given this name.
    asker = agent(spec, model={"base_url": f"{scheme}://model.invalid", "retries": 2})
    assert "proxy's login" in failure(errors.RequestError, driver, asker)
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("spec", [V2, NATIVE])
def test_a_question_for_this_machine_does_not_go_to_a_proxy(server, proxy, spec):
    server.expect(WHOLE[spec](FOUR))
    assert agent(spec).run("?").answer == "四"
    assert not proxy.requests


def test_dashscope_options_and_reopening(server):
    server.expect([native("", "null", reasoning_content="Hm."), native(FOUR)], [native(FOUR)])
    options = {"thinking": True, "temperature": 2, "max_tokens": 9, "extra_body": {"seed": 1}}
    model = Model(NATIVE, api_key="given", base_url=f"{server.origin}/other", **options)
    Agent(model).run("?")
    model.close()
    assert Agent(model).run("?").answer == "四"
    assert server.chats[0].path == "/other/services/aigc/text-generation/generation"
    assert server.chats[0].headers["authorization"] == "Bearer given"
    fixed = {"result_format": "message", "incremental_output": True}
    chosen = {"enable_thinking": True, "temperature": 1.99, "max_tokens": 9, "seed": 1}
    assert server.chats[0].body["parameters"] == fixed | chosen


@pytest.mark.parametrize("spec", [V2, NATIVE])
def test_native_tools(server, spec):
    function = {"name": "calculator", "arguments": '{"expression": "6*7"}'}
    calls = [{"index": 0, "id": "c", "type": "function", "function": function}]
    frame = delta(tool_calls=calls, finish="tool_calls")
    server.expect(
        [frame if spec == V2 else native("", "tool_calls", tool_calls=calls)], WHOLE[spec]("42")
    )
    assert agent(spec, protocol="functions").run("?").answer == "42"
    body = server.chats[1].body
    assert body.get("parameters", body)["tools"][0]["function"]["name"] == "calculator"
    assert body.get("input", body)["messages"][-1] == {
        "role": "tool",
        "tool_call_id": "c",
        "content": "42",
    }


@pytest.mark.parametrize(
    ("spec", "keys", "options", "kind", "named"),
    [
        (V2, {"QIANFAN_AK": "half"}, {}, errors.AuthError, "QIANFAN_SK"),
        (NATIVE, {}, {}, errors.AuthError, "DASHSCOPE_API_KEY"),
        (V2, {"QIANFAN_API_KEY": "“key”"}, {}, errors.AuthError, "QIANFAN_API_KEY"),
        (V1, OAUTH, {"model": {"thinking": True}}, errors.UsageError, "thinking"),
        (V1, OAUTH, {"protocol": "functions"}, errors.UsageError, "native tools"),
        (V1, OAUTH | {"QIANFAN_QPS_LIMIT": "many"}, {}, errors.UsageError, "QPS_LIMIT"),
        (V1, OAUTH | {"QIANFAN_MODEL_API_PREFIX": "0"}, {}, errors.UsageError, "slash"),
        (V2, None, {"model": {"base_url": "nowhere"}}, errors.UsageError, "base_url"),
    ],
)
def test_what_cannot_be_honoured_is_named(server, driver, spec, keys, options, kind, named):
    assert named in failure(kind, driver, agent(spec, keys, **options))
    assert not server.chats


@pytest.mark.parametrize(
    ("spec", "address"), [(V1, "QIANFAN_BASE_URL"), (NATIVE, "DASHSCOPE_HTTP_BASE_URL")]
)
def test_a_loaded_env_file_steers_only_its_own_keys(server, driver, spec, address):
    line = f"{address}={os.environ[address]}\n"
    Path(".env").write_text(line)
    assert address in failure(errors.UsageError, driver, agent(spec))
    Path(".env").write_text(line + "".join(f"{name}={key}\n" for name, key in KEYS[spec].items()))
    server.expect(WHOLE[spec](FOUR))
    assert driver.run(agent(spec), "?").answer == "四"


def test_the_programs_own_logging_is_left_alone(server, caplog):
    server.expect(Reply(FOUR))
    agent(V2).run("?")
    logging.getLogger("qianfan").warning("mine")
    assert "mine" in caplog.text


def test_dashscope_logs_only_the_programs_own_requests(server, driver, caplog):
    from dashscope import Client

    def logged():
        return [record for record in caplog.records if record.name.startswith("dashscope")]

    server.expect([native(FOUR)], Failure(503, {"message": "Busy."}), [native("a")])
    assert driver.run(agent(NATIVE), "?").answer == "四"
    failure(errors.UnavailableError, driver, agent(NATIVE))
    test_an_address_that_cannot_be_reached(driver, NATIVE)
    assert not logged()
    call = {"messages": [{"role": "user", "content": "?"}], "stream": True}
    list(Client().chat.completions.create(model="qwen-plus", **call))
    assert logged()


def essentials(request):
    body = {name: value for name, value in request.body.items() if name != "extra_parameters"}
    return request.path, request.headers["authorization"], body


def test_ernie_sends_what_the_sdk_sends(server):
    import qianfan

    server.expect(Reply(FOUR), Reply(FOUR))
    Agent(Model("ernie", api_key=KEY, base_url=f"{server.origin}/v2"), tools=[calculator]).run("?")
    ours = server.chats[0]
    config = qianfan.get_config_with_kwargs(bearer_token=KEY)
    frames = qianfan.ChatCompletion(version="2", config=config).do(
        ours.messages,
        model="ernie-5.1",
        stream=True,
        stop=ours.body["stop"],
        temperature=0.01,
        stream_options={"include_usage": True},
    )
    choices = [choice for frame in frames for choice in frame["choices"]]
    assert "".join(choice["delta"].get("content", "") for choice in choices) == FOUR
    assert essentials(ours) == essentials(server.chats[1])


def test_qwen_sends_what_the_sdk_sends(server):
    from dashscope import Client

    server.expect(Reply(FOUR), Reply(FOUR))
    agent("qwen", KEYS[NATIVE]).run("?")
    ours = server.chats[0]
    client = Client(protocol="openai", base_url=os.environ["DASHSCOPE_COMPATIBLE_BASE_URL"])
    options = {"stop": ours.body["stop"], "temperature": 0, "enable_thinking": False}
    reply = client.chat.completions.create(
        model="qwen-plus", messages=ours.messages, stream=True, **options
    )
    assert "".join(reply.text_stream) == FOUR
    assert essentials(ours) == essentials(server.chats[1])


def test_the_sdks_read_the_stand_ins_frames(server):
    import dashscope
    import qianfan

    server.expect([v1("a", False), v1("b")], [native("a", "null"), native("b")])
    call = {"messages": [{"role": "user", "content": "?"}], "stream": True}
    frames = qianfan.ChatCompletion(access_token="given").do(**call)
    assert [frame["result"] for frame in frames] == ["a", "b"]
    reply = dashscope.Client(api_key=KEY).chat.completions.create(model="qwen-plus", **call)
    assert list(reply.text_stream) == ["a", "b"]
