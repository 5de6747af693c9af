"""The user's keys reach the service, and nothing else."""

import base64
import html
import json
import logging
from urllib.parse import quote

import httpx
import pytest

from react_agent import Agent, ToolError
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from react_agent.tools import openapi_tools
from tests.helpers.common import action, answer
from tests.helpers.rest_service import document, operation, parameter

KEY = "open/sesame+7&=="
SCHEMES = {
    "inQuery": {"type": "apiKey", "in": "query", "name": "ak"},
    "inHeader": {"type": "apiKey", "in": "header", "name": "X-Code"},
    "inCookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
    "token": {"type": "http", "scheme": "bearer"},
    "login": {"type": "http", "scheme": "basic"},
}
PLAIN = document({"/x": operation()})


def secured(*parameters):
    paths = {"/x": operation("get", *parameters)}
    return document(paths, components={"securitySchemes": SCHEMES})


def test_each_key_goes_where_its_scheme_says(service, load):
    load(secured(), headers={"ak": "1", "inHeader": "2\n", "sid": "3", "token": "4"})()
    sent = service.last.headers
    assert service.last.target == "/x?ak=1" and "ak" not in sent
    assert (sent["X-Code"], sent["Cookie"], sent["Authorization"]) == ("2", "sid=3", "Bearer 4")
    load(secured(), headers={"login": "me:pw"})()
    assert service.last.headers["Authorization"] == "Basic bWU6cHc="


def test_an_operations_security_picks_among_schemes_of_one_name(service):
    schemes = SCHEMES | {"legacy": {"type": "apiKey", "in": "header", "name": "ak"}}
    paths = {
        "/old": operation(name="old", security=[{"legacy": [], "login": []}]),
        "/new": operation(name="new"),
    }
    source = document(
        paths, components={"securitySchemes": schemes}, security=[{"inQuery": [], "token": []}]
    )

    def sent(**given):
        for tool in openapi_tools(source, base_url=service.url, **given):
            tool()
            headers = service.last.headers
            yield service.last.target, headers["ak"], headers["Authorization"]

    assert list(sent(headers={"ak": "1", "Authorization": "me:pw"})) == [
        ("/old", "1", "Basic bWU6cHc="),
        ("/new?ak=1", None, "Bearer me:pw"),
    ]
    assert list(sent(headers={"ak": "1"}, query={"ak": "2"})) == [
        ("/old?ak=2", "1", None),
        ("/new?ak=2", "1", None),
    ]


def test_a_header_that_only_shares_a_schemes_name_stays_as_it_was_given(service, load):
    tool = load(secured(parameter("token", "header", required=True)), headers={"token": "1"})
    tool()
    assert tool.parameters["properties"] == {}
    assert (service.last.headers["token"], service.last.headers["Authorization"]) == ("1", None)
    load(secured(), headers={"Authorization": "Bearer 2", "token": "1"})()
    sent = service.last.headers
    assert (sent["token"], sent["Authorization"]) == ("1", "Bearer 2")


def test_a_broken_scheme_is_named_and_the_rest_hold(service, load, caplog):
    schemes = SCHEMES | {"sso": {"$ref": "#/gone"}, "blank": None}
    load(PLAIN | {"components": {"securitySchemes": schemes}}, headers={"ak": "1"})()
    assert service.last.target == "/x?ak=1"
    assert "sso is ignored" in caplog.text and "blank is ignored" in caplog.text


def test_what_the_user_sets_is_never_an_argument(service, load):
    declared = [parameter("x-tenant", "header"), parameter("X-Code", "header"), parameter("org")]
    tool = load(secured(*declared, parameter("f")), headers={"X-Tenant": "a"}, query={"org": 7})
    assert list(tool.parameters["properties"]) == ["f"]
    for name in ("org", "ak"):
        with pytest.raises(ToolError, match="Only the user"):
            tool(f={name: "mine"})
    tool(f=1)
    assert [each.target for each in service.requests] == ["/x?f=1&org=7"]


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    "given",
    [
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Anything": f"Corp {KEY}"}},
        {"headers": {"Cookie": f"a=1; s={KEY}"}},
        {"query": {"ak": KEY}},
    ],
)
def test_a_key_that_is_echoed_is_not_shown_logged_or_recorded(
    service, load, tmp_path, caplog, given, status
):
    caplog.set_level(logging.INFO)
    spellings = [KEY, quote(KEY, safe=""), html.escape(KEY), KEY.replace("/", "\\/")]
    spellings.append(KEY.replace("=", "\\u003d"))
    service.routes["/x"] = (status, " ".join(spellings), {"Content-Type": "text/plain"})
    model = FakeModel([action("op"), answer("done")])
    agent = Agent(model, tools=[load(secured(), **given)], store=tmp_path / "runs.db")
    assert "*** *** *** *** ***" in agent.run("Go").steps[0].observation
    assert "sesame" in service.last.target + str(service.last.headers)
    files = [path for path in tmp_path.glob("runs.db*") if path.is_file()]
    assert b"sesame" not in b"".join(path.read_bytes() for path in files)
    assert "HTTP Request" in caplog.text and "sesame" not in caplog.text


def test_ordinary_values_are_not_masked(service, load):
    service.routes["/x"] = (200, {"n": 1, "day": "2022-11-28", "lang": "zh-CN"}, {})
    tool = load(PLAIN, headers={"X-Tenant": "1", "X-Api-Version": "2022-11-28", "X-L": "zh-CN"})
    assert json.loads(tool()) == {"n": 1, "day": "2022-11-28", "lang": "zh-CN"}


def test_masking_spoils_no_other_value_and_leaves_json_readable(service, load):
    order = {"id": 100000012, "paid": True, "note": 'a "***" b'}
    service.routes["/x"] = (200, order | {"tenant": 10000001, "by": "T10000001"}, {})
    tool = load(PLAIN, headers={"X-Tenant-Id": "10000001", "X-Auth-Enabled": "true"})
    assert json.loads(tool()) == order | {"tenant": "***", "by": "T***"}


@pytest.mark.parametrize("key", ["k3y9", "123456789"])
def test_a_short_key_or_a_number_is_masked_after_an_escape(service, load, key):
    echo = r"ak%3D{0} ak%253D{0} \n{0} \u003d{0}"
    service.routes["/x"] = (200, echo.format(key), {"Content-Type": "text/plain"})
    assert load(secured(), query={"ak": key})() == echo.format("***")


def test_what_a_clients_auth_adds_is_masked_too(service, load):
    def echo(seen):
        token = seen.headers["Authorization"].split()[1]
        return 200, f"{token} {base64.b64decode(token).decode()}", {}

    service.routes["/x"] = echo
    with httpx.Client(auth=("me", KEY)) as client:
        assert load(PLAIN, http_client=client)() == "*** me:***"


def test_an_error_of_the_client_shows_no_key(service, load):
    service.routes["/x"] = (500, "", {})
    client = httpx.Client(event_hooks={"response": [httpx.Response.raise_for_status]})
    with client, pytest.raises(ToolError, match="500") as failure:
        load(PLAIN, http_client=client, query={"ak": KEY})()
    assert "sesame" not in str(failure.value)


@pytest.mark.parametrize("headers", [{"A": f"{KEY}\r\nB: 1"}, {"A": None}, [KEY], {f"A {KEY}": ""}])
def test_a_bad_header_is_refused_without_being_quoted(load, headers):
    with pytest.raises(UsageError) as failure:
        load(PLAIN, headers=headers)
    assert "sesame" not in str(failure.value)


def test_credentials_go_to_no_address_that_only_the_document_names(service, other):
    source = document({"/x": operation()}, servers=[{"url": other.url}])
    with httpx.Client(headers={"X-Code": KEY}) as client:
        for given in [{"headers": {"A": KEY}}, {"query": {"a": KEY}}, {"http_client": client}]:
            for form in (source, service.publish(source)):
                with pytest.raises(UsageError, match=f"Only the document names {other.url}"):
                    openapi_tools(form, **given)
    assert other.requests == []
    assert openapi_tools(source)[0]() == '{"ok": true}'


def test_another_host_of_the_document_gets_the_key_only_if_it_asks(other, load):
    address = other.publish(PLAIN)
    load(address, headers={"A": KEY})
    assert "A" not in other.last.headers
    other.routes["/openapi.json"] = lambda seen: (200 if seen.headers["A"] else 401, PLAIN, {})
    assert load(address, headers={"A": KEY}).name == "op"


def test_redirects_keep_to_the_origin(service, other, load):
    with httpx.Client(follow_redirects=True, params={"v": "2"}) as client:
        tool = load(PLAIN, headers={"A": KEY}, query={"ak": "k"}, http_client=client)
        service.routes["/x"] = (302, "", {"Location": "/y?a=1"})
        tool()
        assert (service.last.target, service.last.headers["A"]) == ("/y?a=1&ak=k&v=2", KEY)
        service.routes["/x"] = (307, "", {"Location": f"{other.url}/y"})
        with pytest.raises(ToolError, match=f"redirects to {other.url}/y"):
            tool()
    with pytest.raises(UsageError, match="redirects to"):
        openapi_tools(f"{service.url}/x", headers={"A": KEY})
    assert other.requests == []
