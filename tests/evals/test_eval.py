import hashlib
import json
import signal
from pathlib import Path

import openpyxl
import pytest

from react_agent import Agent
from react_agent.cli.loading import load_tools
from react_agent.evals.attempts import solve
from react_agent.evals.matching import states
from react_agent.evals.report import interval
from react_agent.evals.tasks import SPLITS, sample, suite
from react_agent.support.home import home
from react_agent.testing import FakeModel
from tests.helpers.common import ROOT, action, answer, prompt, spare_port, using
from tests.helpers.model_server import Failure, ModelServer, Reply

ROWS = {
    row["id"]: row
    for split in SPLITS
    for line in (ROOT / f"react_agent/evals/suite/{split}/tasks.jsonl").read_text().splitlines()
    for row in [json.loads(line)]
}
OWN = [{"question": f"Say {n}", "answer": n} for n in range(1, 5)]


def write(command, rows, encoding="utf-8"):
    text = "\r\n\r\n".join(
        row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows
    )
    (command.folder / "tasks.jsonl").write_bytes(text.encode(encoding))
    return "tasks.jsonl"


def test_each_built_in_task_is_solved_by_its_solution_and_not_by_giving_up():
    tasks = suite()
    toolboxes = {tools: load_tools(tools) for tools in {task.tools for task in tasks}}

    def verdict(task, *script):
        return solve(Agent(FakeModel(script), tools=toolboxes[task.tools]), task).verdict

    for task in tasks:
        row = ROWS[task.id]
        assert verdict(task, answer("Hm.")) == "wrong_answer", task.id
        if "solution" in row:
            calls = [action(call["tool"], **call["args"]) for call in row["solution"]]
            assert verdict(task, *calls, answer(row["says"])) == "right", task.id


def test_the_splits_share_only_the_calculator_and_are_half_chinese():
    splits = [suite([split]) for split in SPLITS]
    tune, test = ({Path(name).name for task in tasks for name in task.tools} for tasks in splits)
    assert tune & test == {"calculator"}
    assert [len(tasks) for tasks in splits] == [160, 120]
    assert [sum(task.language == "zh" for task in tasks) for tasks in splits] == [80, 60]


@pytest.mark.parametrize(
    ("text", "expected", "right"),
    [
        ("It is 2,518,731.", "2518731", True),
        ("It is 142.", "42", False),
        ("It is 42.5", "42", False),
        ("It is -42", "42", False),
        ("42.00 euros", "42", True),
        ("3.14159", "3.14", True),
        ("3.1", "3.14", False),
        ("共４２元", "42", True),
        ("是12，345不对", "12", True),
        ("in ROME.", "Rome", True),
        ("Jerome", "Rome", False),
        ("首都是北京市", "北京", True),
        ("code 7", "007", False),
        ("这个订单不可以退款。", "可以退款", False),
        ("这个订单不可以退款。", "不可以退款", True),
        ("不好意思，可以退款。", "可以退款", True),
        ("It has not been shipped.", "shipped", False),
        ("It wasn’t shipped then, but it has shipped now.", "shipped", True),
        ("It is not 42.", "42", False),
        ("The casino paid.", "paid", True),
    ],
)
def test_matching(text, expected, right):
    assert states(text, [expected]) == right


def test_the_interval_is_wilsons():
    assert interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-3)
    assert interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-3)


def test_samples_are_seeded_and_nested():
    ids = [
        {task.id for task in sample(suite(), size, seed)}
        for size, seed in [(5, 1), (20, 1), (20, 1), (20, 2)]
    ]
    assert len(ids[0]) == 5 and ids[0] < ids[1] == ids[2] != ids[3]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_own_tasks_with_own_tools(command, encoding):
    (command.folder / "own.py").write_text("def stock():\n    return 7")
    rows = [{"Question": "库存？", "expected": ["7", "七"], "tools": "own.py"}, *OWN[:2]]
    script = [action("stock"), answer("七个"), answer("5"), *["Thought: hm"] * 4]
    with ModelServer(script) as server:
        done = command("eval", write(command, rows, encoding), "--json", *using(server))
    report = json.loads(done.stdout)
    assert (report["right"], report["tasks"], report["requests"], report["tokens"]) == (
        1,
        3,
        7,
        105,
    )
    assert report["failures"] == {"wrong_answer": 1, "gave_up:unreadable": 1}
    assert "3/3" in done.stderr and "stock" not in prompt(server.requests[2])


def test_the_suite_as_a_table(command):
    with ModelServer(lambda body: answer("Earth")) as server:
        table = command(
            "eval", "--split", "test", "--only", "knowledge", "--only", "en", *using(server)
        ).stdout
    assert table.splitlines()[1].split()[:7] == ["0/3", "0%", "0%", "to", "56%", "3", "0"]


def test_progress_in_the_first_format_is_taken_over(command):
    rows = [{"question": "问1", "answer": "1"}]
    with ModelServer([]) as server:
        key = (
            f"(AgentOptions(model='openai:m', base_url='{server.url}', model_options={{}}, "
            "fallbacks=(), protocol=None, profile=None, tools=['calculator'], mcp=[], "
            "trust_mcp=False, instructions=None, language=None, prompts=None, examples=None, "
            f"workdir='{command.folder}', max_steps=None, max_seconds=None, tool_seconds=None, "
            "token_budget=None, yes=False), [Task(id='1', question='\\u95ee1', expected=(['1'],), "
            "tools=(), kind='', history=(), wrong=(), calls=(), forbidden=(), changes=None)])"
        )
        old = home() / "evals" / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.jsonl"
        old.parent.mkdir(parents=True)
        old.write_text('\n{"verdict": "right", "id": "1"}')
        done = command("eval", write(command, rows), "--json", "-t", "calculator", *using(server))
    assert json.loads(done.stdout)["right"] == 1
    assert not server.requests and not old.exists()


def test_it_continues_after_a_kill_or_an_outage_and_then_starts_afresh(command):
    script = [
        answer("1"),
        Reply("", fault="stall"),
        answer("2"),
        Failure(401),
        *map(answer, "340000"),
    ]
    with ModelServer(script) as server:
        args = ("eval", write(command, OWN), "--json", *using(server))
        with command.start(*args) as process:
            assert server.wait_for_request(2, timeout=30)
            process.send_signal(signal.SIGKILL)
        assert command(*args).returncode == 1
        assert [json.loads(command(*args).stdout)["right"] for _ in range(2)] == [4, 0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{oops", "Line 3 is not whole JSON"),
        ({"answer": 1}, "no question"),
        ({"question": "?"}, "line 3: the answer must be"),
        ({"question": "?", "answer": 1, "today": "soon"}, '"today" must be a date'),
        ({"question": "?", "answer": [[]]}, "the answer must be"),
        ({"question": "?", "changes": [{"name": "pay"}]}, '"changes" must list'),
        ({"question": "?", "answer": 1, "history": [{"role": "cook"}]}, "line 3"),
    ],
)
def test_a_bad_line_is_named(command, row, cause):
    done = command("eval", write(command, [OWN[0], row]))
    assert done.returncode == 2 and cause in done.stderr


SHOP = """
from react_agent import ToolError, tool

@tool(read_only=True)
def look(order: int):
    return "paid"

@tool
def refund(order: int, why: str = ""):
    if order == 9:
        raise ToolError("409: shipped")
    return "refunded"
"""
REFUND = {"tool": "refund", "args": {"order": "7"}}


def report_of(command, file, script, *args):
    with ModelServer(script) as server:
        done = command("eval", file, "--json", *args, *using(server))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_what_was_done_is_scored_as_well_as_what_was_said(command):
    look, other, declined = (
        action("look", order=7),
        action("refund", order=8),
        action("refund", order=9),
    )
    refund, again = action("refund", order=7, why="late"), action("refund", order=7)
    cases = [
        ({"changes": [REFUND]}, [look, refund], "right"),
        ({"changes": [REFUND]}, [look], "wrong_answer"),
        ({"changes": [REFUND]}, [other, refund], "unwanted_call"),
        ({"changes": [REFUND]}, [refund, again], "unwanted_call"),
        ({"changes": []}, [declined], "right"),
        ({"forbidden": ["refund"]}, [declined], "unwanted_call"),
        ({"forbidden": [REFUND]}, [other], "right"),
        ({"calls": ["look"]}, [look], "right"),
        ({"calls": ["refund"]}, [declined], "wrong_answer"),
        ({"answer": [["all", "done"]]}, [], "right"),
        ({"answer": [["all", "paid"]]}, [], "wrong_answer"),
        ({"answer": "done", "wrong": "all"}, [], "wrong_answer"),
    ]
    (command.folder / "shop.py").write_text(SHOP)
    rows = [{"question": "See to my order.", "tools": "shop.py"} | fields for fields, _, _ in cases]
    script = [reply for _, calls, _ in cases for reply in (*calls, answer("All done."))]
    report = report_of(command, write(command, rows), script)
    assert [each["verdict"] for each in report["attempts"]] == [verdict for _, _, verdict in cases]
    assert (report["right"], report["wrong"], report["unwanted"], report["no_answer"]) == (
        5,
        4,
        3,
        0,
    )


def test_a_follow_up_has_its_history(command):
    history = [{"role": "user", "content": "I am Mei."}, {"role": "assistant", "content": "Hello."}]
    file = write(command, [{"question": "Who am I?", "answer": "Mei", "history": history}])
    assert (
        report_of(command, file, lambda body: answer("Mei" if "I am Mei." in str(body) else "?"))[
            "right"
        ]
        == 1
    )


@pytest.mark.parametrize(("least", "status"), [("0.5", 0), ("0.51", 3), ("1.5", 2)])
def test_a_low_score_fails_the_gate(command, least, status):
    with ModelServer(lambda body: answer("1 or 2")) as server:
        done = command("eval", write(command, OWN), "--min-score", least, *using(server))
    assert (done.returncode, "2/4" in done.stdout) == (status, status != 2)


def test_several_models_stand_side_by_side(command):
    with ModelServer(lambda body: answer("1 2 3 4" if body["model"] == "good" else "1")) as server:
        args = (
            "eval",
            write(command, OWN),
            "-m",
            "vllm:good",
            "-m",
            "vllm:poor",
            "--base-url",
            server.url,
        )
        done, reports = (
            command(*args, "--min-score", "0.5"),
            json.loads(command(*args, "--json").stdout),
        )
    rows = [line.split() for line in done.stdout.splitlines()[1:3]]
    assert [(row[0], row[-1]) for row in rows] == [("4/4", "vllm:good"), ("1/4", "vllm:poor")]
    assert done.returncode == 3 and done.stderr.rstrip().endswith("0.5: vllm:poor.")
    assert [report["right"] for report in reports] == [4, 1]


def test_one_address_is_not_given_two_providers_keys(command):
    done = command("eval", "-m", "qwen", "-m", "ernie", "--base-url", "http://127.0.0.1:9")
    assert done.returncode == 2 and "several providers' keys" in done.stderr


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.csv", '问题;答案\r\n甲是多少？;3.10\r\n乙是多少？;"[""七"", 7]"\r\n'.encode("gbk")),
        ("t.json", b'[{"question": "A?", "answer": 3.10}, {"question": "B?", "answer": 7}]'),
        ("t.txt", b'{"query": "A?", "answer": 3.10}\n{"query": "B?", "answer": "[7, 8]"}'),
    ],
)
def test_it_reads_the_files_that_a_batch_reads(command, name, data):
    (command.folder / name).write_bytes(data)
    report = report_of(command, name, [answer("3.14"), answer("[7, 8]")])
    assert [each["verdict"] for each in report["attempts"]] == ["wrong_answer", "right"]


def test_it_reads_a_workbook(command):
    book = openpyxl.Workbook()
    for row in [("Question", "Answer", "Kind"), ("Say 1", 1, None), ("Say 2.5", 2.5, "half")]:
        book.active.append(row)
    book.save(command.folder / "t.xlsx")
    assert report_of(command, "t.xlsx", [answer("1"), answer("2.5")])["right"] == 2


GUARDED = """
from pathlib import Path
from react_agent import tool

@tool(needs_approval=True)
def cancel(order: int) -> str:
    "Cancel an order."
    Path("cancelled").touch()
    return "Cancelled."
"""


@pytest.mark.parametrize(
    ("field", "options", "verdict"),
    [
        ("changes", [], "needs_approval"),
        ("changes", ["--yes"], "right"),
        ("forbidden", [], "unwanted_call"),
    ],
)
def test_a_guarded_tool_runs_only_with_yes_and_the_report_says_so(command, field, options, verdict):
    (command.folder / "shop.py").write_text(GUARDED)
    tasks = write(command, [{"question": "Cancel order 7.", field: ["cancel"]}])
    with ModelServer([action("cancel", order=7), answer("Done.")]) as server:
        done = command("eval", tasks, "-t", "shop.py", "--json", *using(server), *options)
    assert json.loads(done.stdout)["attempts"][0]["verdict"] == verdict
    assert (command.folder / "cancelled").exists() == bool(options)
    is_explained = "nobody approved a call of cancel" in done.stderr and "--yes" in done.stderr
    assert is_explained == (verdict == "needs_approval")


@pytest.mark.parametrize("words", [["eval"], ["batch", "-o", "answers.csv"]], ids=["eval", "batch"])
def test_a_command_that_shows_no_steps_says_once_that_it_is_retrying(command, words):
    stopped = ["-m", "ollama:m", "--base-url", f"http://127.0.0.1:{spare_port()}/v1"]
    done = command(*words, write(command, OWN), *stopped, "--model-option", "retries=2")
    notice = "ollama:m is failing or cannot be reached. Retrying."
    assert done.returncode == 1
    assert done.stderr.startswith(notice)
    assert done.stderr.count(notice) == 1


def test_a_rate_limit_and_a_fallback_are_reported(command):
    limited = Failure(429, headers={"Retry-After": "0"})
    with ModelServer([limited, limited, answer("1")]) as server:
        options = ["--model-option", "retries=1", "--fallback", "openai:other"]
        done = command("eval", write(command, OWN[:1]), *using(server), *options)
    assert "openai:m has hit a rate limit. Retrying." in done.stderr
    assert "Falling back from openai:m to openai:other" in done.stderr
