"""What a call's arguments become on the wire."""

import email
import json
from urllib.parse import parse_qsl

import pytest

import react_agent
from react_agent import Agent, ToolError
from react_agent.testing import FakeModel
from react_agent.tools import openapi_tools
from tests.helpers.common import answer
from tests.helpers.rest_service import body, document, fields, operation, parameter, swagger

TEXT = {"type": "string"}
LIST = ["a", "b,c"]
RGB = {"R": 1, "G": True}
FORM = "application/x-www-form-urlencoded"


def posting(request_body, *parameters, method="post", path="/x"):
    return document({path: operation(method, *parameters, requestBody=request_body)})


@pytest.mark.parametrize(
    ("settings", "value", "query"),
    [
        ({}, "a b&c=d#é+", "c=a%20b%26c%3Dd%23%C3%A9%2B"),
        ({}, False, "c=false"),
        ({}, 0, "c=0"),
        ({}, 1e-05, "c=0.00001"),
        ({}, "", "c="),
        ({}, LIST, "c=a&c=b%2Cc"),
        ({}, {"page": 1, "sort": ["a", "b"]}, "page=1&sort=a&sort=b"),
        ({"explode": False}, LIST, "c=a,b%2Cc"),
        ({"explode": False}, RGB, "c=R,1,G,true"),
        ({"style": "spaceDelimited"}, ["a", "b"], "c=a%20b"),
        ({"style": "pipeDelimited"}, [1, 2], "c=1%7C2"),
        ({"style": "pipeDelimited", "explode": True}, [1, 2], "c=1&c=2"),
        ({"style": "deepObject"}, {"a": {"b": [5]}}, "c%5Ba%5D%5Bb%5D%5B0%5D=5"),
        ({"allowReserved": True}, "a/b:c&d#%2F", "c=a/b:c%26d%23%252F"),
        ({"content": {"application/json": {}}}, {"a": 1}, "c=%7B%22a%22%3A%201%7D"),
    ],
)
def test_query_styles(service, load, settings, value, query):
    load(document({"/x": operation("get", parameter("c", **settings))}))(c=value)
    assert service.last.target == f"/x?{query}"


@pytest.mark.parametrize(
    ("style", "explode", "value", "step"),
    [
        ("simple", False, "订单 1?a#b", "%E8%AE%A2%E5%8D%95%201%3Fa%23b"),
        ("simple", False, "a/b", "a%2Fb"),
        ("simple", False, "//elsewhere.invalid/@", "%2F%2Felsewhere.invalid%2F%40"),
        ("simple", False, LIST, "a,b%2Cc"),
        ("simple", True, RGB, "R=1,G=true"),
        ("label", False, LIST, ".a,b%2Cc"),
        ("label", True, RGB, ".R=1.G=true"),
        ("matrix", False, RGB, ";c=R,1,G,true"),
        ("matrix", True, LIST, ";c=a;c=b%2Cc"),
    ],
)
def test_path_styles(service, load, style, explode, value, step):
    declared = parameter("c", "path", style=style, explode=explode)
    load(document({"/x/{c}/y": operation("get", declared)}))(c=value)
    assert service.last.target == f"/x/{step}/y"


@pytest.mark.parametrize(
    ("collection", "query"),
    [(None, "1,2"), ("ssv", "1%202"), ("tsv", "1%092"), ("pipes", "1%7C2"), ("multi", "1&c=2")],
)
def test_swaggers_collection_formats(service, load, collection, query):
    declared = {"name": "c", "in": "query", "type": "array", "collectionFormat": collection}
    load(swagger({"/x": operation("get", declared)}))(c=[1, 2])
    assert service.last.target == f"/x?c={query}"


def test_an_item_that_holds_its_delimiter_is_refused(load):
    tool = load(document({"/x": operation("get", parameter("c", style="pipeDelimited"))}))
    with pytest.raises(ToolError, match="separates them"):
        tool(c=["a|b"])


@pytest.mark.parametrize(
    "value",
    ["", " ", ".", "..", "%2e%2e", "../a", "a/../b", "..\\a", "..;x", "/", [], "1/pay", "Purge"],
)
def test_no_argument_leads_to_another_path(service, load, value):
    paths = {
        "/orders/{id}": operation("get", parameter("id", "path")),
        "/orders/{id}/pay": operation(name="pay"),
        "/orders/purge": operation(name="purge"),
    }
    with pytest.raises(ToolError, match=r"cannot be empty|another operation's"):
        load(document(paths), include=["op"])(id=value)
    assert service.requests == []


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/a/{id:[0-9]{1,4}}.json", "/a/7.json"),
        ("/a/{id}{?page}", "/a/7"),
        ("/a/{id}?action=list#v2", "/a/7?action=list"),
        ("@elsewhere.invalid/{id}", "/@elsewhere.invalid/7"),
    ],
)
def test_unusual_paths_with_an_undeclared_parameter(service, load, path, target):
    load(document({path: operation()}))(id="7")
    assert service.last.target == target


def test_headers_and_cookies(service, load):
    never = [parameter(name, "header") for name in ("Host", "Authorization", "X-Original-URL")]
    declared = [parameter("X-Tags", "header"), parameter("theme", "cookie"), *never]
    tool = load(document({"/x": operation("get", *declared)}), headers={"Cookie": "sid=1"})
    assert list(tool.parameters["properties"]) == ["X-Tags", "theme"]
    tool(**{"X-Tags": ["a b", "甲"], "theme": "x; sid=2"})
    assert service.last.headers["X-Tags"].encode("latin-1").decode() == "a b,甲"
    assert service.last.headers["Cookie"] == "sid=1; theme=x%3B%20sid%3D2"
    with pytest.raises(ToolError, match="line break"):
        tool(**{"X-Tags": "a\r\nX-Admin: 1"})
    assert len(service.requests) == 1


def test_clashing_and_awkward_names(service, load, observe):
    declared = [parameter("id"), parameter("id", "path"), parameter("context"), parameter("self")]
    request_body = body(fields(id=TEXT, body_id=TEXT))
    tool = load(posting(request_body, *declared, path="/x/{id}"))
    observe(tool, id="p", query_id="q", context="c", self="s", body_id="own", body_id_2="b")
    assert service.last.target == "/x/p?id=q&context=c&self=s"
    assert json.loads(service.last.body) == {"id": "b", "body_id": "own"}


def test_an_operations_parameter_replaces_its_paths(service, load):
    item = operation("get", parameter("a", explode=False))
    load(document({"/x": item | {"parameters": [parameter("a"), parameter("b")]}}))(a=[1, 2], b=3)
    assert service.last.target == "/x?a=1,2&b=3"


def test_only_what_the_model_gave_is_sent_and_digit_for_digit(service, load):
    schema = fields(
        amount={"type": "number"},
        note={"type": "string", "nullable": True},
        state={"type": "string", "default": "new"},
    )
    declared = parameter("limit", schema={"type": "integer", "default": 20})
    tool = load(posting(body(schema), declared, method="patch"), trust=True)
    given = '{"amount": 12345678901234567890, "note": null}'
    Agent(FakeModel([f"Action: op\nAction Input: {given}", answer("ok")]), tools=[tool]).run("Go")
    assert (service.last.target, service.last.body.decode()) == ("/x", given)
    assert tool.parameters["properties"]["state"]["default"] == "new"


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "array", "items": TEXT}, ["a"]),
        (TEXT, "a"),
        ({"type": "object"}, {"any": 1}),
        ({"oneOf": [fields(a=TEXT), fields(b=TEXT)]}, {"a": "fits both"}),
    ],
)
def test_a_body_that_cannot_be_flat_is_one_argument(service, load, observe, schema, value):
    observe(load(posting(body(schema, "application/vnd.shop+json"))), body=value)
    assert json.loads(service.last.body) == value
    assert service.last.headers["Content-Type"] == "application/vnd.shop+json"


def test_an_optional_body_is_sent_whole_or_not_at_all(service, load, observe):
    tool = load(posting(body(fields("a", a=TEXT, b=TEXT), required=False), parameter("q")))
    assert "required" in observe(tool, b="x") and not service.requests
    observe(tool, q="1")
    assert service.last.body == b""
    observe(tool, a="x")
    assert service.last.body == b'{"a": "x"}'


@pytest.mark.parametrize(("method", "content"), [("post", b"{}"), ("get", b""), ("delete", b"")])
def test_a_post_with_none_of_its_optional_fields_still_has_a_body(service, load, method, content):
    load(posting(body(fields(status=TEXT), required=False), method=method))()
    assert service.last.body == content


def test_other_fields_are_sent_only_if_the_body_takes_them(service, load, observe):
    assert "unknown argument" in observe(load(posting(body(fields(a=TEXT)))), z="1")
    observe(load(posting(body(fields(a=TEXT) | {"additionalProperties": TEXT}))), z="1")
    assert [each.body for each in service.requests] == [b'{"z": "1"}']


def test_a_form(service, load):
    schema = fields(name=TEXT, tags={}, place={}, meta={})
    tool = load(posting(body(schema, FORM, encoding={"meta": {"style": "deepObject"}})))
    tool(name="张 三&", tags=[1, 2], place={"x": 1}, meta={"k": "v"})
    assert service.last.headers["Content-Type"] == FORM
    assert parse_qsl(service.last.body.decode()) == [
        *[("name", "张 三&"), ("tags", "1"), ("tags", "2")],
        *[("place", '{"x": 1}'), ("meta[k]", "v")],
    ]


def parts_of(seen):
    head = f"Content-Type: {seen.headers['Content-Type']}\r\n\r\n".encode()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_payload(decode=True).decode(),
        )
        for part in email.message_from_bytes(head + seen.body).get_payload()
    ]


def test_a_multipart_form_never_reads_a_file(service, load):
    schema = fields(file={"type": "string", "format": "binary"}, tags={}, meta={})
    source = posting(body(schema, "multipart/form-data"))
    tool = load(source, headers={"Content-Type": "application/json"})
    tool(file=__file__, tags=["甲", 2], meta={"a": 1})
    assert parts_of(service.last) == [
        *[("file", "file", __file__), ("tags", None, "甲"), ("tags", None, "2")],
        ("meta", None, '{"a": 1}'),
    ]


def test_swaggers_forms_and_bodies(service):
    name = {"name": "name", "in": "formData", "type": "string", "required": True}
    file = {"name": "file", "in": "formData", "type": "file"}
    paths = {
        "/form": operation("post", name, name="form"),
        "/upload": operation("post", name, file, name="upload"),
        "/json": operation("post", parameter("dto", "body", fields(name=TEXT)), name="json"),
    }
    form, upload, as_json = openapi_tools(swagger(paths, consumes=["*/*"]), base_url=service.url)
    form(name="a b")
    assert service.last.body == b"name=a%20b" and form.parameters["required"] == ["name"]
    upload(name="a b", file="1,2")
    assert parts_of(service.last) == [("name", None, "a b"), ("file", "file", "1,2")]
    as_json(name="a")
    assert service.last.body == b'{"name": "a"}'
    assert service.last.headers["Content-Type"] == "application/json"


def test_a_text_body(service, load):
    load(posting(body(TEXT, "text/csv")))(body="甲,1")
    assert service.last.body.decode() == "甲,1"
    assert service.last.headers["Content-Type"] == "text/csv; charset=utf-8"


def test_a_tool_that_is_made_again_still_sends_no_default(service, load, observe):
    schema = fields(note=TEXT, state={"type": "string", "default": "new"})
    observe(react_agent.tool(load(posting(body(schema), method="patch")), name="edit"), note="a")
    assert service.last.body == b'{"note": "a"}'
