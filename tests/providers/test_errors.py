"""What a failing service looks like to the caller."""

import asyncio
import base64
import email.utils
import logging
import socket
import ssl
import subprocess
import time

import pytest

from react_agent import Agent, Model
from react_agent.errors import (
    AuthError,
    ContentFilterError,
    ContextError,
    QuotaError,
    RateLimitError,
    RequestError,
    ServiceError,
    UnavailableError,
    UsageError,
)
from react_agent.providers.backend import Request
from react_agent.providers.model import backend_of
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.table import OPENAI
from react_agent.providers.wire.clients import route_to
from react_agent.providers.wire.endpoint import Endpoint
from tests.helpers.model_server import Failure, ModelServer, Raw, delta

KEY = "bce-v3/ALTAK-0123456789/abcdef"


def failure_of(model):
    with pytest.raises(ServiceError) as caught:
        Agent(model).run("q")
    return caught.value


def error_from(item, spec="openai:m"):
    with ModelServer(lambda body: item) as server:
        return failure_of(Model(spec, base_url=server.url, api_key=KEY, retries=0))


def ark(status, code, kind):
    return Failure(
        status, {"error": {"code": code, "message": "The request failed.", "type": kind}}
    )


def base_resp(code, message):
    return {"choices": None, "base_resp": {"status_code": code, "status_msg": message}}


@pytest.mark.parametrize(
    ("spec", "item", "kind"),
    [
        ("ernie", Failure(401, code="invalid_iam_token"), AuthError),
        ("ernie", Failure(401, code="invalid_model"), RequestError),
        ("ernie", Failure(403, code="model_offline"), RequestError),
        ("ernie", Failure(403, code="account_overdue"), QuotaError),
        ("ernie", Failure(403, code="system_unsafe"), ContentFilterError),
        ("ernie", Failure(400, code="characters_too_long"), ContextError),
        ("ernie", Failure(429, code="tpm_rate_limit_exceeded"), RateLimitError),
        ("ernie", Failure(500, code="internal_error"), UnavailableError),
        (
            "ernie",
            Failure(200, {"error_code": 110, "error_msg": "Access token invalid"}),
            AuthError,
        ),
        ("qwen", Failure(400, {"code": "Arrearage", "message": "Access denied"}), QuotaError),
        (
            "qwen",
            Failure(400, 'id:1\nevent:error\ndata:{"code":"DataInspectionFailed"}\n\n'),
            ContentFilterError,
        ),
        ("qwen", Failure(429, code="insufficient_quota"), RateLimitError),
        ("qwen", Failure(429, code="Throttling.AllocationQuota"), RateLimitError),
        ("qwen", Raw([{"error": {"code": "insufficient_quota"}}]), RateLimitError),
        *[
            ("qwen", Failure(status, code="insufficient_quota"), QuotaError)
            for status in (400, 402, 403)
        ],
        ("qwen", Failure(403, code="Throttling.AllocationQuota"), QuotaError),
        ("qwen", Failure(403, code="AllocationQuota.FreeTierOnly"), QuotaError),
        ("ernie", Failure(429, message="input token limit is 9000 a minute"), RateLimitError),
        ("openai:m", Failure(429, code="insufficient_quota"), QuotaError),
        (
            "openai:m",
            Failure(429, message="Your input exceeds the limit of tokens a minute"),
            RateLimitError,
        ),
        ("openai:m", Failure(404, code="model_not_found"), RequestError),
        ("openai:m", Failure(308, "", {"Location": "/elsewhere"}), RequestError),
        ("openai:m", Failure(408), UnavailableError),
        (
            "openai:m",
            Failure(500, message="context deadline exceeded (context canceled)"),
            UnavailableError,
        ),
        ("openai:m", Raw([], 401, fault="drop"), AuthError),
        ("deepseek", Failure(402, message="Insufficient Balance"), QuotaError),
        ("deepseek", Failure(400, message="Content Exists Risk"), ContentFilterError),
        ("zhipu:m", Failure(429, code="1113"), QuotaError),
        ("zhipu:m", Failure(400, code="1301"), ContentFilterError),
        ("kimi:m", Failure(429, {"error": {"type": "exceeded_current_quota_error"}}), QuotaError),
        ("doubao:m", Failure(403, code="AccountOverdueError"), QuotaError),
        *[
            ("zhipu:m", Failure(429, code=code), QuotaError)
            for code in ("1304", "1308", "1309", "1310")
        ],
        *[("zhipu:m", Failure(429, code=code), AuthError) for code in ("1112", "1121")],
        *[
            ("zhipu:m", Failure(429, code=code), RateLimitError)
            for code in ("1302", "1303", "1305", "1312")
        ],
        ("zhipu:m", Failure(429, code="1311"), RequestError),
        ("doubao:m", ark(429, "SetLimitExceeded", "TooManyRequests"), QuotaError),
        ("doubao:m", ark(429, "QuotaExceeded", "TooManyRequests"), QuotaError),
        (
            "doubao:m",
            ark(429, "RateLimitExceeded.EndpointRPMExceeded", "TooManyRequests"),
            RateLimitError,
        ),
        ("doubao:m", ark(400, "InputTextRiskDetection", "BadRequest"), ContentFilterError),
        ("minimax:m", Raw([base_resp(1002, "rate limit")]), RateLimitError),
        ("minimax:m", Raw([base_resp(1004, "not authorized")]), AuthError),
        ("minimax:m", Raw([base_resp(1008, "insufficient balance")]), QuotaError),
        ("minimax:m", Raw([base_resp(2013, "invalid params")]), RequestError),
        (
            "minimax:m",
            Raw([delta("a"), base_resp(1027, "output new_sensitive")]),
            ContentFilterError,
        ),
        ("minimax:m", Failure(422, message="input new_sensitive (1026)"), ContentFilterError),
        (
            "minimax:m",
            Failure(400, message="invalid params, context window exceeds limit (2013)"),
            ContextError,
        ),
        (
            "minimax:m",
            Failure(
                429,
                {"error": {"type": "rate_limit_error", "message": "usage limit exceeded (2056)"}},
            ),
            QuotaError,
        ),
        (
            "sglang:m",
            Failure(400, {"object": "error", "message": "No.", "code": 400}),
            RequestError,
        ),
        ("lmstudio:m", Failure(400, {"error": "Context size has been exceeded."}), ContextError),
        (
            "xinference:m",
            Failure(503, {"detail": "Model is loading, please retry later"}),
            UnavailableError,
        ),
        ("xinference:m", Raw([delta("a"), {"error": "The engine died."}]), UnavailableError),
        ("ollama:m", Failure(404, {"error": "model 'm' not found"}), RequestError),
        ("llamacpp", Failure(503, message="Loading model"), UnavailableError),
    ],
)
def test_failures_are_grouped_by_what_the_caller_can_do(spec, item, kind):
    assert type(error_from(item, spec)) is kind


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
        "Your input exceeds the context window of this model.",
        "'max_tokens' is too large: 99. This model's maximum context length is 4096 tokens.",
        "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
        "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]",
        "Invalid request: Your request exceeded model token limit: 8192",
        "Prompt exceeds max length",
        "Prompt 超长",
        "input characters limit is 20000",
        "parameter check failed, input token limit is 5120",
        "Total tokens of image and text exceed max message tokens.",
        "the prompt is longer than the context length currently available to the model",
        "The input (5000 tokens) is longer than the model's context length (4096 tokens).",
        "Trying to keep the first 111490 tokens when context the overflows.",
    ],
)
def test_a_full_context_is_known_by_its_wording(message):
    assert type(error_from(Failure(400, message=message))) is ContextError


def test_a_wrong_key_names_its_variable(monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", KEY)
    with ModelServer(Failure(401, code="invalid_api_key")) as server:
        message = str(failure_of(Model("qwen", base_url=server.url)))
    assert "DASHSCOPE_API_KEY" in message
    assert "region" in message


@pytest.mark.parametrize(
    ("spec", "item"),
    [
        ("qwen", Failure(403, code="AccessDenied.Unpurchased")),
        ("qwen", Failure(403, message="Please make sure you are eligible for using the model.")),
        ("doubao:m", ark(404, "ModelNotOpen", "NotFound")),
        ("doubao:m", ark(403, "OperationDenied.ServiceNotOpen", "Forbidden")),
    ],
)
def test_a_model_that_is_not_activated_is_not_blamed_on_the_key(spec, item):
    error = error_from(item, spec)
    assert type(error) is RequestError
    assert "Activate" in str(error) and "key" not in str(error).lower()


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("/v2/chat", "http://{}/v2/chat"),
        ("https://me:hunter2@{}/v2?token=hunter2", "https://{}/v2"),
    ],
)
def test_a_redirect_names_the_new_address_without_its_secrets(status, location, shown):
    with ModelServer(
        lambda body: Failure(status, "", {"Location": location.format(host)})
    ) as server:
        host = f"127.0.0.1:{server.port}"
        message = str(failure_of(Model("openai:m", base_url=server.url)))
    assert f"redirects to {shown.format(host)}." in message and "hunter2" not in message
    assert len(server.requests) == 1


def test_a_redirect_to_no_address_is_still_a_clear_error():
    assert "base URL" in str(error_from(Failure(302, "", {"Location": "http://["})))


def test_a_server_that_is_not_running_says_so():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound, but not listening
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/v1"
        assert "server is running" in str(failure_of(Model("ollama:m", base_url=url, retries=0)))


def test_a_v1_model_name_gets_a_migration_hint():
    message = str(error_from(Failure(401, code="invalid_model"), "ernie:ERNIE-Bot-turbo"))
    assert "Qianfan v1" in message
    assert "KEY" not in message


def test_a_server_that_always_blames_a_parameter_is_not_asked_for_ever():
    assert type(error_from(Failure(400, param="temperature"), "openai:blamed")) is RequestError


def test_a_request_quoted_in_an_error_is_not_taken_for_the_complaint():
    detail = {
        "loc": ["body", "user"],
        "msg": "Required",
        "input": {"temperature": 0, "content": "欠费"},
    }
    with ModelServer(Failure(422, {"detail": [detail]})) as server:
        assert type(failure_of(Model("openai:m", base_url=server.url))) is RequestError
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("item", "shown"),
    [
        (Failure(502, "<html><title>Bad Gateway</title>" + "<p>x</p>" * 999), "titled Bad Gateway"),
        (Raw([b"x" * 50_000] * 20, 500, fault="stall"), "xxx…"),
        (
            Failure(400, message="<400> InternalError.Algo.InvalidParameter: no"),
            "<400> InternalError",
        ),
        (Failure(400, message="a\x1b[2J\ud800\nb"), "a [2J b"),
    ],
)
def test_a_servers_words_are_short_and_printable(item, shown):
    message = str(error_from(item))
    assert shown in message
    assert message.isprintable()
    assert len(message) < 700


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        (
            {"Retry-After": email.utils.formatdate(2**32, usegmt=True)},
            pytest.approx(2**32 - time.time()),
        ),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
    ],
)
def test_retry_after(headers, seconds):
    with (
        ModelServer(Failure(429, headers=headers)) as server,
        pytest.raises(RateLimitError) as caught,
    ):
        next(
            backend_of(Model("openai:m", base_url=server.url)).stream(
                Request([]), time.monotonic() + 20
            )
        )
    assert caught.value.retry_after == seconds


ECHO = f"Bad {KEY}, {KEY.replace('/', '%2F')}, hunter2hunter2, query0123456789 or header0123456789"


@pytest.mark.parametrize(
    "item",
    [
        Failure(401, message=ECHO, code=KEY),
        Failure(500, "x" * 380 + ECHO),
        Raw([{"error": {"message": ECHO}}]),
        Raw([ECHO]),
        Raw([ECHO + "\r\n\r\n"], status=None, fault="drop"),
    ],
)
def test_no_secret_is_shown(item, caplog):
    caplog.set_level(logging.INFO)
    with ModelServer(item) as server:
        url = server.url.replace("//", "//me:hunter2hunter2@") + "?key=query0123456789"
        model = Model(
            "openai:m", base_url=url, api_key=KEY, headers={"x-key": "header0123456789"}, retries=0
        )
        error = failure_of(model)
    shown = (
        repr((model, vars(model), error, vars(error), error.__cause__, error.__context__))
        + caplog.text
    )
    assert not any(part in shown for part in ("ALTAK", "0123456789", "hunter2"))


def test_a_password_in_the_address_is_basic_authentication():
    with ModelServer("Final Answer: 4") as server:
        Agent(Model("vllm:m", base_url=server.url.replace("//", "//me:p%40ss@"))).run("q")
    assert (
        server.requests[0].headers["authorization"]
        == "Basic " + base64.b64encode(b"me:p@ss").decode()
    )


@pytest.fixture
def proxies(monkeypatch):
    def use(**settings):
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name.upper(), raising=False)
            monkeypatch.setenv(name, settings.get(name, ""))

    return use


def test_a_proxy_is_used_except_for_loopback(proxies):
    with ModelServer("Final Answer: proxy") as proxy, ModelServer("Final Answer: direct") as server:
        proxies(http_proxy=f"127.0.0.1:{proxy.port}")
        # Only the proxy, which is our own server, is ever given this name.
        assert (
            Agent(Model("openai:m", base_url="http://model.invalid/v1")).run("q").answer == "proxy"
        )
        assert Agent(Model("openai:m", base_url=server.url)).run("q").answer == "direct"
    assert proxy.requests[0].path == "http://model.invalid/v1/chat/completions"


def test_no_proxy_is_honoured(proxies):
    proxies(all_proxy="proxy.invalid", no_proxy=".inside.invalid")
    hosts = ("a.inside.invalid:8000", "localhost", "[::1]", "outside.invalid")
    endpoints = [Endpoint(OPENAI, ModelOptions(base_url=f"http://{host}"), {}) for host in hosts]
    chosen = [route_to(endpoint).proxy for endpoint in endpoints]
    assert chosen == [None, None, None, "http://proxy.invalid"]


def test_proxy_settings_that_do_not_apply_are_not_read(proxies):
    with ModelServer("Final Answer: proxy") as proxy:
        address = f"127.0.0.1:{proxy.port}"
        proxies(http_proxy=address, all_proxy=f"socks://{address}", no_proxy="[::1],fd00::/8")
        # Only the proxy, which is our own server, is ever given this name.
        model = Model("openai:m", base_url="http://model.invalid/v1")
        assert Agent(model).run("q").answer == "proxy"


def test_an_unusable_proxy_is_a_usage_error(proxies):
    with ModelServer([]) as proxy:
        proxies(http_proxy=f"ftp://me:hunter2@127.0.0.1:{proxy.port}")
        with pytest.raises(UsageError, match="HTTP_PROXY") as caught:
            Agent(Model("openai:m", base_url="http://model.invalid")).run("q")
    assert "hunter2" not in repr((caught.value, caught.value.__context__))


def test_https_checks_the_certificate_and_keeps_the_timeout(tmp_path, monkeypatch, openssl):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    names = "subjectAltName=IP:127.0.0.1"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext {names}"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ModelServer(["Final Answer: 4", Raw(fault="stall")] * 2, tls=tls) as server:
        assert "SSL_CERT_FILE" in str(failure_of(Model("openai:m", base_url=server.url)))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert Agent(Model("openai:m", base_url=server.url)).run("q").answer == "4"
        assert "sent nothing" in str(
            failure_of(Model("openai:m", base_url=server.url, timeout=0.2, retries=0))
        )
        agent = Agent(Model("openai:m", base_url=server.url, timeout=0.5, retries=0))
        assert asyncio.run(agent.arun("q")).answer == "4"
        with pytest.raises(UnavailableError, match="sent nothing"):
            asyncio.run(agent.arun("q"))
