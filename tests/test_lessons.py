"""The programs of the tutorial and the recipes print what their pages show."""

import shutil
from dataclasses import dataclass

import openpyxl
import pytest

from tests.helpers.common import ROOT, action, answer, latest, prompt
from tests.helpers.model_server import ModelServer
from tests.helpers.transcripts import EXAMPLES, environment, replay, shell


@dataclass
class Scene:
    """The model's replies during one transcript, and what its last prompt must hold."""

    replies: list[str]
    seen: list[str]


def check(item):
    return action("check_stock", item=item)


TOTALS = "SELECT shop, sum(amount) AS sales FROM t GROUP BY shop ORDER BY shop"
TARGETS = (
    "SELECT shop, sum(amount) AS sales, target FROM t JOIN 'targets.csv' USING (shop) "
    "GROUP BY ALL ORDER BY shop"
)
REPORT = """# Where to open the second cafe

- Riverside costs 18,000 yuan a month. About 900 people pass it on a weekday, and it has no other \
cafe.
- The Station costs 26,000 yuan a month. About 4,000 people pass it, but it has three cafes already.

We recommend Riverside, where the rent is lower and there is no competition."""
SUMMARY = "Riverside costs 18,000 yuan a month, and the Station 26,000.\n"
DELIVERY = [action("delivery_days", city="Chengdu"), answer("A delivery to Chengdu takes 3 days.")]

SCENES = {
    "tutorial/first_agent": Scene(
        [check("tea"), answer("We have 3 bags of tea.")], seen=['"bags": 3']
    ),
    "tutorial/steps": Scene(
        [check("coffee"), check("sugar"), answer("We have more coffee than sugar.")], seen=[]
    ),
    "tutorial/approval": Scene(
        [action("place_order", item="tea", bags=10), answer("I ordered 10 bags of tea.")],
        seen=["Ordered 10 bags of tea."],
    ),
    "tutorial/typed_result": Scene(
        [check("tea"), answer('{"item": "tea", "bags": 3}')], seen=['"bags": 3']
    ),
    "tutorial/chat": Scene(
        [
            *(check("sugar"), answer("We have 17 bags of sugar.")),
            *(check("coffee"), answer("We have 42 bags of coffee.")),
        ],
        seen=["How many bags of sugar", '"bags": 17', '"bags": 42'],
    ),
    "tutorial/waiting": Scene([action("place_order", item="sugar", bags=20)], seen=["And coffee?"]),
    "tutorial/review": Scene(
        [answer("I ordered 20 bags of sugar.")], seen=["Ordered 20 bags of sugar."]
    ),
    "tutorial/my_agent": Scene(
        [action("opening_hours", day="Sunday"), answer("The cafe closes at 16:00 on Sundays.")],
        seen=["such as Monday"],
    ),
    "tutorial/test_cafe": Scene([], seen=[]),
    "report/report": Scene(
        [
            action("search_files", query="Riverside Station month"),
            action("read_file", filename="visitors.md"),
            answer(REPORT),
        ],
        seen=["18,000", "26,000", "4,000"],
    ),
    "report/command": Scene(
        [
            action("search_files", query="rent"),
            action("write_to_file", filename="summary.md", content=SUMMARY),
            answer("I saved the comparison as summary.md."),
        ],
        seen=["60 square metres"],
    ),
    "spreadsheets/question": Scene(
        [
            action("read_file", filename="sales.xlsx"),
            action("query_table", filename="sales.xlsx", sql=TARGETS),
            answer("Station missed its target: it sold 144,000 against 160,000."),
        ],
        seen=["January"],
    ),
    "spreadsheets/chart": Scene(
        [
            action(
                "save_table", filename="sales.xlsx", sql=TOTALS, save_as="summary.xlsx", chart="bar"
            ),
            answer("I saved the totals and the chart in summary.xlsx."),
        ],
        seen=[],
    ),
    "migrating/from_langchain": Scene(DELIVERY, seen=["I live in Chengdu.", "about deliveries"]),
    "migrating/from_qwen_agent": Scene(DELIVERY, seen=["Find how many days"]),
}
# These need more than a list of replies, and have tests of their own.
OTHER_TRANSCRIPTS = {"tutorial/tasks", "openapi_assistant", "support_client"}


@pytest.fixture
def examples(tmp_path):
    """A copy, without whatever a developer's own runs have left in the folder."""
    left = shutil.ignore_patterns("*.db*", "orders.txt", "report.md", "summary.md", "data")
    return shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=left)


def play(examples, *names):
    for name in names:
        transcript = examples / f"{name}.console"
        scene = SCENES[name]
        with ModelServer(scene.replies) as model:
            replay(transcript.read_text(), transcript.parent, environment(model))
        assert len(model.requests) == len(scene.replies)
        for text in scene.seen:
            assert text in prompt(model.requests[-1])


def test_every_transcript_has_a_test():
    paths = EXAMPLES.rglob("*.console")
    names = {path.relative_to(EXAMPLES).with_suffix("").as_posix() for path in paths}
    assert names == {*SCENES, *OTHER_TRANSCRIPTS}


@pytest.mark.parametrize("folder", ["tutorial", "report", "migrating"])
def test_the_programs_of_a_folder_in_order(examples, folder):
    play(examples, *(name for name in SCENES if name.startswith(folder)))


@pytest.mark.parametrize(
    ("name", "key", "address"),
    [
        ("qwen:qwen-plus", "DASHSCOPE_API_KEY", "QWEN_BASE_URL"),
        ("ernie", "QIANFAN_API_KEY", "ERNIE_BASE_URL"),
        ("ollama:qwen3:4b-instruct", "OLLAMA_API_KEY", "OLLAMA_BASE_URL"),
    ],
)
def test_one_variable_chooses_the_model(examples, name, key, address):
    assert f"export REACT_AGENT_MODEL={name}\n" in (ROOT / "docs" / "tutorial.md").read_text()
    transcript = examples / "tutorial" / "first_agent.console"
    with ModelServer(SCENES["tutorial/first_agent"].replies) as model:
        env = environment(model, REACT_AGENT_MODEL=name, **{key: "sk-test", address: model.url})
        del env["OPENAI_BASE_URL"]
        replay(transcript.read_text(), transcript.parent, env)


def test_an_order_that_the_manager_refuses_is_not_placed(examples):
    folder = examples / "tutorial"
    with ModelServer([*SCENES["tutorial/waiting"].replies, answer("Not ordered.")]) as model:
        commands = "python chat.py 'Order sugar.' && python review.py && python review.py"
        done = shell(commands, folder, environment(model), typed="\n")
    assert done.stdout.endswith("[y/N] Not ordered.\nThis session has no unfinished run.\n")
    assert not (folder / "orders.txt").exists()


def test_the_tasks_are_scored(examples):
    def reply(body):
        message = latest(body["messages"])
        if message.startswith("Observation"):
            return answer(message.removeprefix("Observation: "))
        if "Order 5" in message:
            return action("place_order", item="tea", bags=5)
        return check("coffee" if "coffee" in message else "tea")

    transcript = examples / "tutorial" / "tasks.console"
    with ModelServer(reply) as model:
        replay(transcript.read_text(), transcript.parent, environment(model))


def test_a_report_from_no_source_is_not_written(examples):
    with ModelServer([answer("Riverside, I think.")]) as model:
        done = shell("python report.py", examples / "report", environment(model))
    assert done.returncode == 1 and "read no source" in done.stderr
    assert not (examples / "report" / "report.md").exists()


def test_the_summary_can_be_replaced_and_the_data_cannot(examples):
    folder = examples / "spreadsheets"
    play(examples, "spreadsheets/question", "spreadsheets/chart", "spreadsheets/chart")
    sheet = openpyxl.load_workbook(folder / "data" / "summary.xlsx").active
    assert list(sheet.values) == [("shop", "sales"), ("Riverside", 132000), ("Station", 144000)]
    assert len(sheet._charts) == 1

    sales = (folder / "data" / "sales.xlsx").read_bytes()
    overwrite = action("save_table", filename="sales.xlsx", sql=TOTALS, save_as="sales.xlsx")
    with ModelServer([overwrite, answer("I could not.")]) as model:
        done = shell("python analyse.py 'Tidy up.'", folder, environment(model))
    assert "refused" in done.stdout
    assert (folder / "data" / "sales.xlsx").read_bytes() == sales
