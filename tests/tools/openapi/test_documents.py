"""Reading a document: its formats, its references, its addresses and its faults."""

import json
import re

import pytest

from react_agent import Agent
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from react_agent.tools import calculator, openapi_tools
from tests.helpers.rest_service import body, document, fields, operation, parameter, ref, swagger

PATHS = {"/x": operation(summary="查询客户的全部订单，按日期排列")}
YAML = """
openapi: 3.0
x-common: &common {in: query, required: true}
paths:
  /x:
    get:
      parameters:
        - <<: *common
          name: on
          schema:
            type: string
            enum: [no, off, 012, 1.10, 2025-03-14, 1:30, 0x1F, 1_000, =, 7]
        - {<<: *common, name: 123, schema: {type: integer, maximum: 12345678901234567890123}}
      responses: {200: {description: ok}}
"""


def test_yaml_scalars_stay_as_written(load, tmp_path):
    (tmp_path / "api.yaml").write_text(YAML)
    assert load(tmp_path / "api.yaml").parameters["properties"] == {
        "on": {
            "type": "string",
            "enum": ["no", "off", "012", "1.10", "2025-03-14", "1:30", "0x1F", "1_000", "=", "7"],
        },
        "123": {"type": "integer", "maximum": 12345678901234567890123},
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_encodings(load, tmp_path, encoding):
    (tmp_path / "api").write_text(json.dumps(document(PATHS), ensure_ascii=False), encoding)
    assert load(str(tmp_path / "api")).description == "查询客户的全部订单，按日期排列"


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ('{"openapi": "3.0.0",\n "paths": {', "not valid JSON: .* line 2"),
        ("// Orders\n{}", "not valid JSON: .* line 1"),
        ("openapi: 3.0.0\npaths:\n\t/x: 1", "not valid YAML: .* line 3"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("<!DOCTYPE html><title>Swagger UI</title>", "is a web page"),
        ('{"code": 401}', "not an OpenAPI document"),
        ('{"swaggerVersion": "1.2"}', "Only OpenAPI 3 and Swagger 2.0"),
        ('{"openapi": "3.1.0", "paths": [1]}', '"paths" must be an object'),
        ('{"openapi": "3.1.0"}', "no operations"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "holds itself"),
        ("a: " + "[" * 100_000, "nest(ed too deeply|ing depth)"),
    ],
    ids=lambda each: each[:20],
)
def test_a_broken_document_is_named_with_its_fault(load, tmp_path, text, cause):
    (tmp_path / "api.txt").write_text(text)
    with pytest.raises(UsageError, match=rf"api\.txt.*{cause}"):
        load(tmp_path / "api.txt")


def test_a_document_that_cannot_be_had(service, other, load, tmp_path):
    with pytest.raises(UsageError, match=r"Cannot read .*none\.json"):
        load(tmp_path / "none.json")
    service.routes["/gone"] = (404, "", {})
    with pytest.raises(UsageError, match=r"/gone\. It answered HTTP 404") as failure:
        load(f"{service.url}/gone?key=opensesame")
    assert "opensesame" not in str(failure.value)
    other.__exit__()
    with pytest.raises(UsageError, match="ConnectError"):
        load(f"{other.url}/api.json")


def test_an_operation_that_cannot_be_offered_is_named(service, caplog):
    paths = PATHS | {
        "/a": operation("post", name="dangling", requestBody=body(ref("Gone"))),
        "/b": operation("post", name="xml", requestBody=body(fields(a={}), "application/xml")),
        "/c": operation("get", {"in": "query"}, name="nameless"),
        "/d": operation("get", {"$ref": "#/components/parameters/P"}, name="circle"),
        "/e": {"get": "nonsense"},
        "/f": operation("trace", name="unwanted"),
    }
    components = {"parameters": {"P": {"$ref": "#/components/parameters/P"}}}
    source = document(paths, components=components)
    tools = openapi_tools(source, base_url=service.url, exclude=["unwanted"])
    assert [each.name for each in tools] == ["op"]
    named = ["dangling", "xml", "nameless", "circle", "get_e"]
    assert list(tools.skipped) == re.findall(r"(\w+) \(.*\) is not offered", caplog.text) == named
    assert "Gone" in tools.skipped["dangling"] and "application/xml" in tools.skipped["xml"]


def referring_to(target):
    schema = fields(a={"$ref": target})
    return document(PATHS | {"/y": operation("post", name="post", requestBody=body(schema))})


def test_a_file_refers_to_files_but_to_no_host(service, other, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.yaml").write_text("A: {$ref: '#/B'}\nB: {$ref: '../b.json'}")
    (tmp_path / "b.json").write_text('{"type": "integer"}')
    (tmp_path / ".b.json").write_text('{"type": "integer"}')

    def loaded(target):
        (tmp_path / "api.json").write_text(json.dumps(referring_to(target)))
        return openapi_tools(tmp_path / "api.json", base_url=service.url)

    assert loaded("parts/a.yaml#/A")[1].parameters["properties"] == {"a": {"type": "integer"}}
    assert list(loaded(".b.json").skipped) == list(loaded(other.publish({})).skipped) == ["post"]
    assert other.requests == []


def test_a_remote_document_refers_only_to_its_own_origin(service, other, tmp_path):
    (tmp_path / "b.json").write_text('{"type": "integer"}')
    service.publish({"type": "integer"}, "/b.json")
    service.routes["/moved"] = (302, "", {"Location": other.publish({})})
    tools = openapi_tools(service.publish(referring_to("b.json")))
    assert tools[1].parameters["properties"] == {"a": {"type": "integer"}}
    elsewhere = other.publish({})
    for target in [(tmp_path / "b.json").as_uri(), elsewhere, elsewhere[5:], "/moved"]:
        assert list(openapi_tools(service.publish(referring_to(target))).skipped) == ["post"]
    assert other.requests == []


VARIABLES = {"url": "/{v}", "variables": {"v": {"default": "v3"}}}


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (document(PATHS), "/x"),
        (document(PATHS, servers=[{"url": "v1/"}]), "/docs/v1/x"),
        (document(PATHS, servers=[{"url": "http://127.0.0.1:1"}, VARIABLES]), "/v3/x"),
        (document({"/x": operation(servers=[{"url": "/own"}])}, servers=[VARIABLES]), "/own/x"),
        (swagger(PATHS, basePath="/erp/"), "/erp/x"),
    ],
)
def test_the_address_in_a_remote_document(service, source, target):
    openapi_tools(service.publish(source, "/docs/api.json"))[0]()
    assert service.last.target == target


@pytest.mark.parametrize(
    ("source", "path", "target"),
    [
        (swagger(PATHS, host="erp.invalid", basePath="/erp"), "", "/erp/x"),
        (swagger(PATHS, host="erp.invalid", basePath="/erp"), "/", "/x"),
        (swagger(PATHS, host="erp.invalid", basePath="/erp"), "/gate/", "/gate/x"),
        (document(PATHS, servers=[VARIABLES]), "", "/v3/x"),
        (document(PATHS, servers=[{"url": "https://erp.invalid/v1"}]), "", "/x"),
        (document(PATHS, servers=[{"url": "//erp.invalid/v1"}]), "?t=1", "/x?t=1"),
        (document(PATHS), "?t=1&t=2", "/x?t=1&t=2"),
    ],
)
def test_base_url(service, source, path, target):
    openapi_tools(source, base_url=service.url + path)[0]()
    assert service.last.target == target


@pytest.mark.parametrize("path", ["/{version}", "/a\nb"])
def test_a_base_path_that_cannot_be_used(load, path):
    with pytest.raises(UsageError, match="Give the whole address"):
        load(document(PATHS, servers=[{"url": path}]))


def test_with_no_address_the_error_asks_for_one():
    with pytest.raises(UsageError, match="base_url="):
        openapi_tools(document(PATHS))


def test_choosing_operations(service, caplog):
    names = ["orders/list", "orders/delete", "stock"]
    source = document({f"/{name}": operation(name=name) for name in names})

    def chosen(**patterns):
        return [each.name for each in openapi_tools(source, base_url=service.url, **patterns)]

    assert chosen(include=["orders/*"], exclude=["*_delete"]) == ["orders_list"]
    assert chosen(include="shop_stock") == ["stock"]
    assert chosen(include=[]) == [] and not caplog.text
    assert len(chosen(exclude=["shop*"])) == 3 and "matches 'shop*'" in caplog.text
    with pytest.raises(UsageError, match=r"matches 'stok\*'. The nearest names are: stock"):
        chosen(include=["stok*"])


def test_a_pattern_covers_operations_that_share_an_id(load):
    shared = {path: operation("post", name="orders/delete") for path in ("/a", "/b")}
    assert load(document(PATHS | shared), exclude=["orders_delete"]).name == "op"


def test_a_name_that_another_tool_has_gets_the_services(load):
    tool = load(document({"/x": operation("get", parameter("a"), name="calculator")}))
    agent = Agent(FakeModel([]), tools=[calculator, tool])
    assert [each.name for each in agent.tools] == ["calculator", "shop_calculator"]
