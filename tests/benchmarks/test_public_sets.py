"""The BFCL and ACEBench scripts, on invented data in those sets' layouts."""

import json
import zipfile

import pytest
from click.testing import CliRunner

from benchmarks import acebench, bfcl
from react_agent import Agent
from react_agent.errors import ContextError
from react_agent.evals.tasks import Task
from react_agent.testing import FakeModel
from tests.helpers.model_server import Failure, ModelServer

WORDS = "Final Answer: No tool fits."
TEXT, INTEGER, NUMBER, OBJECT = (
    {"type": name} for name in ("string", "integer", "number", "object")
)


def array(items):
    return {"type": "array", "items": items}


def action(name, **args):
    return f"Thought: t\nAction: {name}\nAction Input: {json.dumps(args)}"


def lines(rows):
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n"


def run(script, server, *arguments):
    return CliRunner().invoke(
        script.main, ["-m", "openai:m", "--base-url", server.url, *map(str, arguments)]
    )


def bfcl_task(properties, accepted, required=()):
    tool = {
        "name": "tea.brew",
        "parameters": OBJECT | {"properties": properties, "required": list(required)},
    }
    return Task(id="1", question="Brew tea.", tools=(tool,), expected={"tea.brew": accepted})


@pytest.mark.parametrize(
    ("schema", "accepted", "right", "wrong"),
    [
        (INTEGER, [1, 3], [1, 3], [2, 1.0, True, "1", None]),
        (NUMBER, [2.0], [2, 2.0], [2.5, "2", 10**400]),
        ({"type": "boolean"}, [True], [True], [False, 1, "true"]),
        (TEXT, ["May 1, 2031", "it's"], ["may-1/2031", 'IT"S'], ["May 1, 2031!", "May 1"]),
        (
            array(TEXT),
            [["Oolong", "Pu-erh"]],
            [["oolong", "PU ERH"]],
            [["Pu-erh", "Oolong"], [], "Oolong"],
        ),
        (array(NUMBER), [[1.0, 2.5]], [[1.0, 2.5]], [[1, 2.5]]),
        (array(NUMBER), ["cups_list"], ["cups_list"], ["cups list", [1.0]]),
        (
            OBJECT,
            [{"leaf": ["Green Tea"], "grams": [2, ""]}],
            [{"leaf": "green_tea"}, {"leaf": "Green Tea", "grams": 2}],
            [{"grams": 2}, {"leaf": "Green Tea", "grams": 3}, {"leaf": "Green Tea", "milk": 1}],
        ),
        (
            array(OBJECT),
            ["", [{"n": [1]}, {"n": [2]}]],
            [[{"n": 1}, {"n": 2}], []],
            [[{"n": 2}, {"n": 1}], [{"n": 1}], [1, 2]],
        ),
    ],
)
def test_bfcl_values(schema, accepted, right, wrong):
    task = bfcl_task({"x": schema}, {"x": accepted})
    assert [
        value for value in right + wrong if bfcl.is_right(task, [("tea.brew", {"x": value})])
    ] == right


@pytest.mark.parametrize(
    ("names", "right"),
    [("ab", True), ("abc", True), ("a", False), ("b", False), ("abd", False), ("abe", False)],
)
def test_bfcl_arguments_that_are_required_wanted_optional_unwanted_or_unknown(names, right):
    task = bfcl_task(
        dict.fromkeys("abcd", INTEGER), {"a": [1, ""], "b": [1], "c": ["", 1]}, required="a"
    )
    assert bfcl.is_right(task, [("tea.brew", dict.fromkeys(names, 1))]) is right


def test_bfcl_wants_one_call_of_the_right_tool():
    task, call = bfcl_task({}, {}), ("tea.brew", {})
    tried = [[call], [], [call, call], [("tea_brew", {})]]
    assert [bfcl.is_right(task, calls) for calls in tried] == [True, False, False, False]


def test_bfcl_accepts_fractions_as_the_agent_reads_them():
    task = bfcl_task({"x": NUMBER, "y": array(NUMBER)}, {"x": [0.5], "y": [[1.5, 2.0]]})
    agent = Agent(FakeModel([action("tea.brew", x=0.5, y=[1.5, 2.0])]))
    assert bfcl.attempt(agent, task).verdict == "right"


def test_bfcl_says_why_there_was_no_decision():
    task = bfcl_task({}, {})
    assert bfcl.attempt(Agent(FakeModel(lambda messages: "")), task).verdict == "gave_up:unreadable"
    assert (
        bfcl.attempt(Agent(FakeModel([ContextError("Too long.")] * 5)), task).verdict
        == "context_full"
    )


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    monkeypatch.setattr(bfcl, "WHEEL", tmp_path / "invented.whl")
    properties = {"litres": {"type": "float"}, "type": {"type": "tuple", "items": {"type": "any"}}}
    tool = {
        "name": "tea.brew",
        "description": "Brew.",
        "parameters": {"type": "dict", "properties": properties},
    }
    question, truth = (
        [[{"role": "user", "content": "Brew 2 litres."}]],
        [{"tea.brew": {"litres": [2.0]}}],
    )
    with zipfile.ZipFile(bfcl.WHEEL, "w") as archive:
        for kind in bfcl.CATEGORIES:
            ids, name = [f"{kind}_{number}" for number in range(6)], f"BFCL_v4_{kind}.json"
            rows = [{"id": key, "question": question, "function": [tool]} for key in ids]
            archive.writestr(f"bfcl_eval/data/{name}", lines(rows))
            if kind != "irrelevance":
                answers = [{"id": key, "ground_truth": truth} for key in ids]
                archive.writestr(f"bfcl_eval/data/possible_answer/{name}", lines(answers))


def test_bfcl_samples_nest_and_schemas_are_json_schema(wheel):
    small, large, whole = ({task.id for task in bfcl.load(size, 7)} for size in (2, 4, None))
    assert small < large < whole
    assert (len(small), len(large), len(whole)) == (6, 12, 18)
    [tool] = bfcl.load(1, 0)[0].tools
    assert tool["parameters"] == OBJECT | {"properties": {"litres": NUMBER, "type": array(TEXT)}}


def test_bfcl_continues_after_a_failure(wheel):
    with ModelServer(
        [action("tea.brew", litres=2), Failure(401), action("tea.brew", litres=3), WORDS]
    ) as server:
        stopped = run(bfcl, server, "--sample", 1)
        assert (stopped.exit_code, stopped.stdout) == (1, "")
        assert "1/3 right" in stopped.stderr
        report = json.loads(run(bfcl, server, "--sample", 1, "--json").stdout)
    rights = {kind: row["right"] for kind, row in report["by_kind"].items()}
    assert rights == {"simple_python": 1, "multiple": 0, "irrelevance": 1}
    assert len(server.requests) == 4


def write_ace(folder, kind, truth, question="user: 泡茶。\n", **more):
    tool = {
        "name": "brew",
        "description": "泡茶。",
        "arguments": OBJECT | {"properties": {"x": {}}},
    }
    (folder / "possible_answer").mkdir(exist_ok=True)
    for path, row in [
        (folder, {"question": question, "function": [tool], **more}),
        (folder / "possible_answer", {"ground_truth": truth}),
    ]:
        (path / f"data_{kind}.json").write_text(
            lines([{"id": f"{kind}_0", **row}]), encoding="utf-8"
        )


def ace_verdict(folder, reply, **options):
    [task] = acebench.load(folder, None, 0)
    return acebench.attempt(Agent(FakeModel(lambda messages: reply), **options), task).verdict


@pytest.mark.parametrize(
    ("wanted", "right", "wrong"),
    [
        (1, [1, 1.0], [15, True]),
        ("Pu-erh", ["pu erh", "陈年 PUERH"], ["Pu", 1]),
        (["绿茶", "红茶"], [["绿茶", "红 茶"]], [["红茶", "绿茶"], ["绿茶"], ["绿茶", "红茶包"]]),
        (
            {"a": [{"b": 5}]},
            [{"a": [{"b": 5}]}],
            [{}, {"a": [{"b": 15}]}, {"a": [{"b": 5, "c": 1}]}],
        ),
    ],
)
def test_acebench_values(tmp_path, wanted, right, wrong):
    write_ace(tmp_path, "normal_atom", {"brew": {"x": wanted}})
    assert [
        x for x in right + wrong if ace_verdict(tmp_path, action("brew", x=x)) == "right"
    ] == right


def test_acebench_alternatives_and_several_calls(tmp_path):
    def verdict(*values):
        functions = [{"name": "brew", "arguments": json.dumps({"x": x})} for x in values]
        calls = [
            {"id": f"c{n}", "type": "function", "function": each}
            for n, each in enumerate(functions)
        ]
        return ace_verdict(
            tmp_path, {"role": "assistant", "tool_calls": calls}, protocol="functions"
        )

    write_ace(
        tmp_path, "normal_parallel", [{"brew": {"x": 3}}, {"brew_1": {"x": 1}, "brew_2": {"x": 2}}]
    )
    assert [verdict(3), verdict(2, 1), verdict(1)] == ["right", "right", "wrong_answer"]


def test_acebench_offers_the_first_of_tools_that_share_a_name(tmp_path):
    tools = [
        {"name": "brew", "parameters": OBJECT | {"properties": {name: INTEGER}}} for name in "xy"
    ]
    write_ace(tmp_path, "normal_atom", {"brew": {"x": 1}}, function=tools)
    assert ace_verdict(tmp_path, action("brew", x=1)) == "right"


def test_acebench_special_rows_want_words(tmp_path):
    write_ace(tmp_path, "special_incomplete", {"brew": ["x"]})
    verdicts = [ace_verdict(tmp_path, reply) for reply in (WORDS, action("brew", x=1), "")]
    assert verdicts == ["right", "wrong_answer", "gave_up:unreadable"]


def test_acebench_sends_turns_as_history_and_prints_a_table(tmp_path):
    question = "user: 泡茶。\nsystem: 几杯？\n请说明 user: 的人数。\nuser: 两杯。\n"
    write_ace(tmp_path, "normal_atom", {"brew": {"x": 2}}, question, time="今天是星期八。")
    write_ace(tmp_path, "special_irrelevant", "No tool fits.")
    with ModelServer(lambda body: action("brew", x=2)) as server:
        rows = [line.split() for line in run(acebench, server, tmp_path).stdout.splitlines()[1:4]]
    assert {row[-1]: row[0] for row in rows} == {
        "all": "1/2",
        "normal_atom": "1/1",
        "special_irrelevant": "0/1",
    }
    messages = server.requests[0].messages
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "user"]
    for message, text in zip(
        messages, ["星期八", "泡茶。", "几杯？\n请说明 user:", "两杯。"], strict=True
    ):
        assert text in message["content"]


def test_acebench_explains_a_folder_that_it_cannot_use(tmp_path):
    with ModelServer([]) as server:
        assert "has no tasks" in run(acebench, server, tmp_path).stderr
        write_ace(tmp_path, "normal_atom", {"brew": {}}, question=None)
        broken = run(acebench, server, tmp_path)
    assert broken.exit_code == 2
    assert "data_normal_atom.json is not in ACEBench's layout" in broken.stderr
