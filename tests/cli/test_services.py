"""--openapi and the options that choose among a service's tools."""

import json
import shlex
import sys

import pytest

from tests.cli.test_withheld import SECRET, stored
from tests.helpers.common import ROOT, action, answer, using
from tests.helpers.model_server import ModelServer
from tests.helpers.rest_service import RestService, document, operation

SHOP = document(
    {"/orders": operation(name="list_orders") | operation("post", name="add_order")},
    components={"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "ak"}}},
)
ADD = [action("add_order"), answer("ok")]


@pytest.fixture
def service():
    with RestService() as running:
        yield running


def names(done):
    return [each["name"] for each in json.loads(done.stdout)]


def test_a_header_is_not_recorded_and_resume_asks_for_it(command, service):
    (command.folder / "shop.json").write_text(json.dumps(SHOP))
    header = "--openapi-header", f"ak={SECRET}"
    with ModelServer(ADD) as model:
        options = "--openapi", "shop.json", "--openapi-url", service.url, *header
        assert command("Add", *using(model), *options).returncode == 4
        refused = command("resume", "--approve")
        assert refused.returncode == 2 and "--openapi-header" in refused.stderr
        assert command("resume", "--approve", *header).stdout == "ok\n"
    assert [each.target for each in service.requests] == [f"/orders?ak={SECRET}"]
    assert SECRET not in stored(command)


def test_a_header_from_a_variable_needs_no_repeating(command, service):
    header = "--openapi-header", "Authorization: Bearer ${SHOP_TOKEN}"
    with ModelServer(ADD) as model:
        options = "--openapi", service.publish(SHOP), *header
        assert "SHOP_TOKEN" in command("Add", *using(model), *options).stderr
        command("Add", *using(model), *options, env={"SHOP_TOKEN": SECRET})
        assert command("resume", "--approve", env={"SHOP_TOKEN": SECRET}).stdout == "ok\n"
    assert service.last.headers["Authorization"] == f"Bearer {SECRET}"
    assert SECRET not in stored(command)


@pytest.mark.parametrize("words", ["chat", "eval tasks.jsonl", "batch tasks.jsonl -o out.csv"])
def test_other_commands_send_the_key_and_keep_none(command, service, words):
    (command.folder / "tasks.jsonl").write_text('{"question": "List", "answer": "ok"}')
    service.routes["/orders"] = lambda seen: (200, {"asked": seen.target}, {})
    options = "--openapi", service.publish(SHOP), "--openapi-header", f"ak={SECRET}"
    with ModelServer([action("list_orders"), answer("ok")]) as model:
        done = command(*words.split(), *using(model), *options, stdin="List\n")
    assert done.returncode == 0 and service.last.target == f"/orders?ak={SECRET}"
    assert SECRET not in done.stdout + done.stderr + str(model.requests) + stored(command)


def test_trust_and_a_key_in_an_address_are_not_recorded(command, service):
    options = "--openapi", f"{service.publish(SHOP)}?ak={SECRET}", "--trust-openapi"
    with ModelServer(ADD) as model:
        url = "--openapi-url", f"{service.url}?ak={SECRET}"
        assert command("Add", *using(model), *options, *url).stdout == "ok\n"
    assert SECRET not in stored(command) and "trust_openapi" not in stored(command)


def test_a_saved_or_recorded_header_belongs_to_its_document(command, service):
    assert command("config", "set", "openapi-header", f"A={SECRET}").returncode == 2
    command("config", "set", "openapi", service.publish(SHOP))
    command("config", "set", "openapi-header", f"A={SECRET}")
    assert SECRET not in command("config").stdout
    with ModelServer([*ADD, answer("ok"), answer("ok")]) as model, RestService() as other:
        command("Add", *using(model))
        assert command("resume", "--approve").stdout == "ok\n"
        assert service.last.headers["A"] == SECRET
        command("-c", "Hi", "--openapi", other.publish(SHOP))
        command("Hi", *using(model), "--openapi", other.publish(SHOP))
        assert [each.headers["A"] for each in other.requests] == [None, None]
        command("config", "set", "openapi", other.publish(SHOP))
    assert "openapi-header" not in command("config").stdout


def test_one_header_does_not_go_to_two_services(command, service):
    with RestService() as other:
        both = "--openapi", service.publish(SHOP), "--openapi", other.publish(SHOP)
        assert len(names(command("tools", "--json", "-t", "none", *both))) == 4
        refused = command("tools", *both, "--openapi-header", f"A={SECRET}")
    assert refused.returncode == 2 and len(other.requests) == len(service.requests) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--openapi", "none.json"], "Cannot read"),
        (["--openapi", "a.json", "--openapi-header", SECRET], "NAME=VALUE"),
        (["--openapi", "a.json", "--openapi-header", "Authorization=Bearer"], "quotes"),
        (["--openapi", "a.json", "--openapi-url", f"me:{SECRET}@erp"], "https://HOST"),
        (["--openapi-header", f"A={SECRET}"], "go with --openapi"),
    ],
)
def test_mistakes(command, words, cause):
    done = command("tools", *words)
    assert done.returncode == 2 and cause in done.stderr and SECRET not in done.stderr


def test_patterns_and_trusted_reads_across_mcp_and_openapi(command, service):
    pytest.importorskip("mcp")
    server = shlex.join([sys.executable, str(ROOT / "tests/helpers/mcp_server.py"), "awkward"])
    done = command(
        *("tools", "-t", "none", "--mcp", server, "--openapi", service.publish(SHOP)),
        *("--only-tools", "l*", "--only-tools", "*_order", "--only-tools", "nap"),
        *("--skip-tools", "add_*", "--skip-tools", "delet*", "--trust-mcp-reads"),
    )
    assert [line for line in done.stdout.splitlines() if not line.startswith(" ")] == [
        "locker_code(locker: integer)",
        "nap()  [may need approval]",
        "list_orders()",
    ]
    assert done.stderr.count("matches") == 1 and "'delet*'" in done.stderr
