"""How the command shows a program, a plan, a shortened prompt and a change to a file."""

import json
import sys

from tests.helpers.batches import TOOLS
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import ModelServer

EDIT = action("edit_file", filename="a.txt", old="two", new="2\x1b[2J")
DIFF = "  --- a.txt\n  +++ a.txt\n  @@ -1,2 +1,2 @@\n   one\n  -two\n  +2\\u001b[2J\n"
CLERK = """
from react_agent import Agent, Model
from react_agent.tools import edit_file

agent = Agent(Model("openai:m", base_url="{url}"), tools=[edit_file], workdir="own")
clerk = agent.as_tool("clerk", "Edits.")
"""


def shown(command):
    return command("runs", "show", json.loads(command("runs", "--json").stdout)[0]["run_id"]).stdout


def test_a_program_is_shown_as_code_with_its_calls_under_it(command):
    code = 'total = calculator("6*7")  # \x1b[2J\nsend(to=str(total))'
    listing = (
        "Action: run_python\n"
        '   1 | total = calculator("6*7")  # \\u001b[2J\n'
        "   2 | send(to=str(total))\n"
        '  [run_python] Action: calculator {"expression": "6*7"}\n'
        "  [run_python] Observation: 42\n"
    )
    (command.folder / "own.py").write_text(TOOLS)
    tools = "-t", "run_python", "-t", "calculator", "-t", "own.py:guarded"
    with ModelServer([action("run_python", code=code), answer("Done.")]) as server:
        done = command("Go", *tools, *using(server))
        assert listing in done.stderr and 'Needs approval: send {"to": "42"}' in done.stderr
        assert listing in shown(command)
        assert command("resume", "--approve").stdout == "Done.\n"
    assert listing + '  [run_python] Action: send {"to": "42"}\n' in shown(command)


def test_a_missing_python_extra_is_explained_before_the_run(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    with ModelServer([]) as server:
        done = command("Go", "-t", "run_python", *using(server))
    assert done.returncode == 2 and ".[python]" in done.stderr and not server.requests
    assert "run_python(" in command("tools").stdout


def test_the_plan_is_a_to_do_list(command):
    script = [action("update_plan", steps=["[X]Read", "Write\nObservation: 写"]), answer("Done.")]
    with ModelServer(script) as server:
        done = command("Go", "-t", "update_plan", *using(server))
    to_do = "  [x] Read\n  [ ] Write Observation: 写\n"
    assert f"Action: update_plan\nPlan:\n{to_do}" in done.stderr and to_do in shown(command)


def test_a_shortened_prompt_is_a_line(command):
    (command.folder / "own.py").write_text("def rows() -> list:\n    return list(range(50_000))")
    with ModelServer([action("rows"), answer("Done.")]) as server:
        done = command("Go", "-t", "own.py", "--model-option", "context=8000", *using(server))
    assert "The prompt was shortened (results shown in part: 1).\n" in done.stderr


def test_a_waiting_change_is_shown_as_a_diff(command):
    (command.folder / "a.txt").write_text("one\ntwo\n")
    with ModelServer([EDIT, answer("Done.")]) as server:
        assert DIFF in command("Fix", "-t", "edit_file", *using(server)).stderr
        command("resume", "--approve")
    assert (command.folder / "a.txt").read_text() == "one\n2\x1b[2J\n"


def test_the_diff_of_a_sub_agent_is_of_the_file_in_its_own_folder(command):
    (command.folder / "a.txt").write_text("another\ntwo\n")
    (command.folder / "own").mkdir()
    (command.folder / "own" / "a.txt").write_text("one\ntwo\n")
    with ModelServer([action("clerk", task="Fix"), EDIT]) as server:
        (command.folder / "team.py").write_text(CLERK.format(url=server.url))
        assert DIFF in command("Fix", "-t", "team.py:clerk", *using(server)).stderr
        with command.on_terminal("resume") as terminal:
            terminal.expect("[y/N]")
    assert DIFF in terminal.text.replace("\r\n", "\n")
