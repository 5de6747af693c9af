"""Which command some words mean, and which tools a file gives."""

import json

import pytest

from tests.helpers.common import answer, last, using
from tests.helpers.model_server import ModelServer


@pytest.mark.parametrize(
    ("line", "usage"),
    [("help", "[OPTIONS] COMMAND"), ("help batch", "batch"), ("HELP runs show", "runs show")],
)
def test_help_is_help(command, line, usage):
    done = command(*line.split())
    assert done.returncode == 0 and done.stdout.startswith(f"Usage: react-agent {usage}")


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("chta", "chat"),
        ("Runs", "runs"),
        ("hlep", "help"),
        ("docter", "doctor"),
        ("conf", "config"),
        ("key set qwen", "keys"),
        ("run show 3fa9", "runs"),
        ("resum 3fa9", "resume"),
        ("server --port 80", "serve"),
        ("bacth 问题.csv -o out.csv", "batch"),
        ("help bacth", "help batch"),
    ],
)
def test_a_mistyped_command_is_not_asked(command, line, meant):
    with ModelServer([]) as server:
        done = command(*using(server), *line.split())
    assert (done.returncode, server.requests) == (2, [])
    assert f"Did you mean `{meant}`?" in done.stderr and "react-agent ask" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        *("hello", "what", "photosynthesis", "你好", "tool 是什么", "cat food", "evaluate 2+2"),
        *(
            "help me write",
            "key facts about Mars",
            "server error",
            "ask cat",
            "ask help",
            "-- chta",
        ),
    ],
)
def test_a_question_is_asked(command, line):
    with ModelServer([answer("ok")]) as server:
        assert command(*using(server), *line.split()).stdout == "ok\n"
    assert last(server.requests[0]).endswith(line.removeprefix("ask ").removeprefix("-- "))


FUNCTIONS = """
from react_agent import tool
from react_agent.tools import calculator
def price(item: str): ...
def stock(item: str): ...
def wipe_database(): ...
"""


@pytest.mark.parametrize(
    ("ending", "offered"),
    [
        ("TOOLS = [price, calculator]", ["price", "calculator"]),
        ("tools = (tool(price, name='cost'),)\nADMIN_TOOLS = [wipe_database]", ["cost"]),
        ("del calculator\nSHOP = [price, stock]\nERRORS = (KeyError,)", ["price", "stock"]),
        (
            "read_tools = [price]\nall_tools = [price, stock]\nCHECKS = [wipe_database]",
            ["price", "stock"],
        ),
        ("price = tool(price)\nCLEANUPS = [wipe_database]", ["calculator", "price"]),
    ],
)
def test_a_file_gives_the_tools_that_it_lists(command, ending, offered):
    (command.folder / "shop.py").write_text(FUNCTIONS + ending)
    listed = json.loads(command("tools", "-t", "shop.py", "--json").stdout)
    assert [each["name"] for each in listed] == offered


@pytest.mark.parametrize("ending", ["TOOLS = []", "TOOLS = [price, 'stock']"])
def test_a_faulty_list_does_not_bring_in_the_other_functions(command, ending):
    (command.folder / "shop.py").write_text(FUNCTIONS + ending)
    done = command("tools", "-t", "shop.py")
    assert (done.returncode, done.stdout) == (2, "") and "shop.py" in done.stderr
