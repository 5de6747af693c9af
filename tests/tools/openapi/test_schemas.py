"""The schemas that the model is shown, and that its calls are checked against."""

import json

import pytest

from react_agent.tools import openapi_tools
from tests.helpers.rest_service import body, document, fields, operation, parameter, ref, swagger

TEXT = {"type": "string"}
OK = '{"ok": true}'


def taking(schema, **schemas):
    paths = {"/x": operation("post", requestBody=body(schema))}
    return document(paths, components={"schemas": schemas})


def test_all_of_is_merged_with_nothing_lost(load):
    base = fields("id", "n", id={"readOnly": True}, n={"type": "integer", "maximum": 9})
    more = fields(
        n={"description": "How many.", "maximum": 5, "minimum": 0, "exclusiveMinimum": True},
        to={"allOf": [ref("Place")], "description": "Where to.", "nullable": True},
    )
    place = fields("zip", zip={"type": "string", "pattern": "^[0-9]+$", "title": "Zip"})
    place["description"] = "An address."
    tool = load(taking({"allOf": [ref("Base"), more]}, Base=base, Place=place))
    assert tool.parameters == {
        "type": "object",
        "properties": {
            "n": {
                "type": "integer",
                "maximum": 5,
                "exclusiveMinimum": 0,
                "description": "How many.",
            },
            "to": {
                "type": ["object", "null"],
                "properties": {"zip": {"type": "string", "pattern": "^[0-9]+$"}},
                "required": ["zip"],
                "description": "Where to.\nAn address.",
            },
        },
        "required": ["n"],
        "additionalProperties": False,
    }


def test_fields_may_have_the_names_of_keywords(load):
    names = ["title", "type", "$ref", "properties", "required", "readOnly", "description"]
    tool = load(taking(fields(**dict.fromkeys(names, TEXT))))
    assert tool.parameters["properties"] == dict.fromkeys(names, TEXT)


def test_a_recursive_schema_is_checked_at_every_depth(load, observe):
    node = fields("name", name=TEXT, children={"type": "array", "items": ref("Node")})
    tool = load(taking(ref("Node"), Node=node))
    assert observe(tool, name="a", children=[{"name": "b", "children": [{"name": "c"}]}]) == OK
    wrong = observe(tool, name="a", children=[{"name": "b", "children": [{}]}])
    assert "children[0].children[0].name: is required" in wrong


def test_shared_schemas_and_long_chains_stay_small(load):
    schemas = {f"S{n}": fields(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(1500)}
    source = taking(ref("S0"), **schemas, S1500={"description": "The very end."})
    written = json.dumps(load(source).parameters)
    assert "The very end." in written and len(written) < 5 * len(json.dumps(source))


def test_a_union_whose_members_extend_it(service, load, observe):
    mapping = {"cat": ref("Cat")["$ref"], "dog": "Dog", "fish": "Fish"}
    pet = fields("kind", kind=TEXT) | {
        "oneOf": [ref("Cat"), ref("Dog"), ref("Fish")],
        "discriminator": {"propertyName": "kind", "mapping": mapping},
    }
    schemas = {
        "Pet": pet,
        "Cat": {"allOf": [ref("Pet"), ref("Lives")]},
        "Lives": fields("lives", lives={"type": "integer"}),
        "Dog": {"allOf": [ref("Pet"), fields("bark", bark=TEXT)]},
        "Fish": {"allOf": [ref("Pet")]},
    }
    any_pet = load(taking(ref("Pet"), **schemas))
    assert observe(any_pet, body={"kind": "cat", "lives": 9}) == OK
    assert observe(any_pet, body={"kind": "fish"}) == OK
    assert observe(any_pet, body={"kind": "dog", "lives": 9}) != OK
    assert load(taking(ref("Cat"), **schemas)).parameters["required"] == ["kind", "lives"]


def test_an_optional_model_of_openapi_3_1_is_flat(load):
    optional = {"anyOf": [{"type": "string", "maxLength": 3}, {"type": "null"}], "title": "Note"}
    tool = load(taking({"anyOf": [ref("A"), {"type": "null"}]}, A=fields(note=optional)))
    assert tool.parameters["properties"] == {"note": {"type": ["string", "null"], "maxLength": 3}}


@pytest.mark.parametrize("name", ["结果«List«订单»»", "新增/修改 100%", "Map«string,a~b»"])
def test_springfox(load, name):
    state = {"name": "state", "in": "query", "type": "integer", "enum": ["0", "1"]}
    dto = parameter("dto", "body", {"$ref": f"#/definitions/{name}"}, required=True)
    item = operation("post", state, dto, name="listUsingPOST_1", summary="list", tags=["订单"])
    definition = fields(no={"type": "string", "description": "单号"})
    tool = load(swagger({"/order/list": item}, definitions={name: definition}))
    assert (tool.name, tool.description) == ("listUsingPOST_1", "list (订单, POST /order/list)")
    assert tool.parameters["properties"] == {
        "state": {"type": "integer", "enum": [0, 1]},
        "no": {"type": "string", "description": "单号"},
    }


def test_a_field_of_a_missing_type_takes_any_value(load, observe, caplog):
    tool = load(taking(fields(at=ref("LocalTime"))))
    assert "op (POST /x) has a field" in caplog.text and "LocalTime" in caplog.text
    assert observe(tool, at="09:30") == OK


def test_names(service):
    paths = {
        "/a/{id}": {"get": {}, "put": {"operationId": "save"}},
        "/b": {"post": {"operationId": "save"}, "get": {"operationId": "repos/list all"}},
        "/c": {"get": {"operationId": "get_a_id"}, "post": {"operationId": "查询"}},
    }
    names = [each.name for each in openapi_tools(document(paths), base_url=service.url)]
    assert names == [
        *["get_a_id_2", "save_put_a_id", "save_post_b"],
        *["repos_list_all", "get_a_id", "查询"],
    ]
