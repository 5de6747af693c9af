"""Each feature's job. A function writes the inputs into a folder, and says what is to be done."""

import csv
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from python_calamine import CalamineWorkbook

from benchmarks.interfaces import company, inputs, ways
from benchmarks.interfaces.job import USER_REPLY, Job
from react_agent import Agent
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer
from tests.helpers.documents import write_pdf, write_word, write_workbook

_COMPANY = company.__file__
_DONE = answer("办好了。")
_JOIN = "FROM t JOIN '网点.csv' USING (网点编号)"
_CLAUSE = "活体蜜蜂的押运补贴为每公里 3.75 元。"
_ABOUT_CLAUSE = "活体蜜蜂的押运补贴是多少？"


def plain(folder: Path, random: Random, size: int) -> Job:
    question = inputs.prose(random, size)
    return Job(questions=[question], replies=[_DONE], shown=[question.strip()])


def hooks(folder: Path, random: Random, size: int) -> Job:
    first, *_, last = _write_shipments(folder, random, size)
    phones = [each["consignee"]["phone"] for each in (first, last)]
    return Job(
        questions=["本月的运单都发给了谁？"],
        tools=[_COMPANY],
        hooks=[company.Privacy()],
        replies=[action("list_shipments"), _look_up(last), _DONE],
        shown=list(map(company.masked, phones)),
        hidden=phones,
    )


def query(folder: Path, random: Random, size: int) -> Job:
    header, *rows = _ledger(folder, random, size)
    write_workbook(folder / "台账.xlsx", {"十一月": [["十一月运费台账"], header, *rows]})
    sql = f"SELECT 大区, sum(件数) {_JOIN} GROUP BY 大区"
    boxes = sum(row[-1] for row in rows if _region(row[1]) == "华东")
    return Job(
        questions=["各大区十一月发了多少件？"],
        tools=["query_table"],
        replies=[action("query_table", filename="台账.xlsx", sql=sql), _DONE],
        shown=[str(boxes)],
    )


def save(folder: Path, random: Random, size: int) -> Job:
    header, *rows = _ledger(folder, random, size)
    _write_csv(folder / "台账.csv", [header, *rows])
    sql = f"SELECT 运单号, 大区, 货物, 发货时间, 运费, 件数 {_JOIN}"

    def is_saved(folder: Path) -> bool:
        sheet = CalamineWorkbook.from_path(folder / "明细.xlsx").get_sheet_by_index(0)
        saved = [(row[0], row[1], row[-1]) for row in sheet.to_python()[1:]]
        return sorted(saved) == sorted((row[0], _region(row[1]), row[-1]) for row in rows)

    return Job(
        questions=["给台账加上大区，另存一份。"],
        tools=["save_table"],
        replies=[action("save_table", filename="台账.csv", sql=sql, save_as="明细.xlsx"), _DONE],
        has_right_files=is_saved,
    )


def attach(folder: Path, random: Random, size: int) -> Job:
    pages = {f"第{number}章": inputs.prose(random, 20) for number in range(1, size)}
    write_word(folder / "合同.docx", pages | {"附则": _CLAUSE})
    return Job(
        questions=[_ABOUT_CLAUSE],
        attachment="合同.docx",
        replies=[action("search_files", query="蜜蜂 押运补贴"), _DONE],
        shown=[_CLAUSE],
    )


def search(folder: Path, random: Random, size: int) -> Job:
    documents = folder / "规程"
    documents.mkdir()
    for number in range(size):
        pages = [inputs.prose(random, 20) for _ in range(4)]
        if number % 3 == 0:
            write_pdf(documents / f"{number}.pdf", pages)
        elif number % 3 == 1:
            write_word(documents / f"{number}.docx", dict(zip("一二三四", pages, strict=True)))
        else:
            (documents / f"{number}.md").write_text("\n\n".join(pages), "gb18030")
    write_word(documents / "特种货物.docx", {"押运": _CLAUSE})
    queries = ["冷冻带鱼 温控记录", "who shall reweigh the load", "蜜蜂 押运补贴"]
    return Job(
        questions=[_ABOUT_CLAUSE],
        documents=documents.name,
        replies=[*(action("search_files", query=each) for each in queries), _DONE],
        shown=[_CLAUSE],
    )


def edit(folder: Path, random: Random, size: int) -> Job:
    text = "\n".join([inputs.prose(random, size // 2), _CLAUSE, inputs.prose(random, size // 2)])
    before = text.replace("\n", "\r\n").encode("gbk")
    (folder / "规程.txt").write_bytes(before)
    after = before.replace(b"3.75", b"4.20")
    return Job(
        questions=["把蜜蜂的押运补贴改成 4.20 元。"],
        tools=["edit_file"],
        replies=[action("edit_file", filename="规程.txt", old="3.75 元", new="4.20 元"), _DONE],
        has_right_files=lambda folder: (folder / "规程.txt").read_bytes() == after,
    )


def large_result(folder: Path, random: Random, size: int) -> Job:
    wanted = _write_shipments(folder, random, size)[size * 2 // 3]
    pages = [action("read_result", result=1, offset=size * 20 * n) for n in range(1, 6)]
    finds = [action("read_result", result=1, find=each) for each in ("Almaty", wanted["waybill"])]
    return Job(
        questions=["Which of this month's shipments need attention?"],
        tools=[_COMPANY],
        context=128_000,
        replies=[action("list_shipments"), *pages, *finds, _DONE],
        shown=[wanted["consignee"]["phone"], "that hold this text: 1."],
    )


def fan_out(folder: Path, random: Random, size: int) -> Job:
    records = _write_shipments(folder, random, size)
    program = (
        "import asyncio\n"
        "rows = results[1]['data']['rows']\n"
        "found = await asyncio.gather(*[get_shipment(row['waybill']) for row in rows])\n"
        "print('件数合计', sum(each['boxes'] for each in found))"
    )
    run = f"Action: run_python\nAction Input:\n```python\n{program}\n```"
    return Job(
        questions=["逐票核对，一共多少件？"],
        tools=[_COMPANY, "run_python"],
        replies=[action("list_shipments"), run, _DONE],
        shown=[f"件数合计 {sum(each['boxes'] for each in records)}"],
    )


def long_run(folder: Path, random: Random, size: int) -> Job:
    replies = []
    for number in range(size):
        if number % 5 == 0:
            plan = [f"[x] 已读 {number} 份交接记录", "读完其余的记录", "写总结"]
            replies.append(action("update_plan", steps=plan))
        else:
            name = f"交接{number}.txt"
            (folder / name).write_text(f"{inputs.prose(random, 40)}\n第{number}份完。", "utf-8")
            replies.append(action("read_file", filename=name))
    return Job(
        questions=["读完所有交接记录，写一份总结。"],
        tools=["update_plan", "read_file"],
        context=8_000,
        replies=[*replies, _DONE],
        shown=[plan[0], f"第{size - 1}份完。"],
        hidden=[(folder / "交接1.txt").read_text("utf-8")],
    )


def ask_user(folder: Path, random: Random, size: int) -> Job:
    records = _write_shipments(folder, random, size)
    return Job(
        questions=["安排明天的发货。"],
        tools=[_COMPANY, "ask_user"],
        replies=[*map(_look_up, records), action("ask_user", question="先发哪一批？"), _DONE],
        shown=[records[-1]["consignee"]["phone"], USER_REPLY],
    )


def small_profile(folder: Path, random: Random, size: int) -> Job:
    records = _write_shipments(folder, random, size)
    held = [each for each in records if each["status"] == "待清关"]
    boxes = sum(each["boxes"] for each in held)
    dearest = max(held, key=lambda each: each["freight"])
    return Job(
        questions=["待清关的货一共有多少件？运费最高的那票发给谁？"],
        tools=[_COMPANY],
        profile="small",
        context=8_000,
        replies=[
            "Thought: List the shipments, then get the dearest.\nAction: list_shipments()",
            "Thought: Still missing: its consignee.\n"
            f'Action: get_shipment(waybill="{dearest["waybill"]}")',
            answer(f"一共 {boxes} 件，运费最高的发给{dearest['consignee']['name']}。"),
        ],
        shown=[str(boxes), dearest["consignee"]["phone"]],
    )


def openapi(folder: Path, random: Random, size: int) -> Job:
    _write_json(folder / "tms.json", inputs.openapi_document(random, size))
    keeper = f"值班员{inputs.person(random)}"
    return Job(
        questions=["1号场站的 B-17 泊位归谁管？"],
        openapi="tms.json",
        routes={"/depot1/get/berth/B-17": (200, {"keeper": keeper}, {})},
        replies=[action("depot1_get_berth", code="B-17"), _DONE],
        shown=[keeper],
    )


def tool_search(folder: Path, random: Random, size: int) -> Job:
    schemas = inputs.operations(random, size)
    schemas[size // 2] |= {"name": "book_fumigation", "description": "预约木质包装的熏蒸。"}
    _write_json(folder / "catalogue.json", schemas)
    (folder / "catalogue.py").write_text(
        "from pathlib import Path\n"
        "from benchmarks.interfaces.company import catalogue\n"
        "tools = catalogue(Path(__file__).with_suffix('.json'))\n"
    )
    calls = [action("find_tools", query="预约熏蒸"), action("book_fumigation", code="P-204")]
    return Job(
        questions=["托盘 P-204 出口前还要办什么？"],
        tools=["catalogue.py"],
        replies=[*calls, _DONE],
        shown=["预约木质包装的熏蒸。", "book_fumigation took {'code': 'P-204'}"],
    )


def session(folder: Path, random: Random, size: int) -> Job:
    records = _write_shipments(folder, random, size)
    questions = [f"{each['waybill']} 到哪里了？" for each in records]
    turns = [(_look_up(each), answer(inputs.prose(random, 3).strip())) for each in records]
    return Job(
        questions=questions,
        tools=[_COMPANY],
        context=8_000,
        replies=[reply for turn in turns for reply in turn],
        shown=[*questions[-3:], records[-1]["consignee"]["phone"]],
    )


def journal(folder: Path, random: Random, size: int) -> Job:
    """It has no reply to give: the questions are those of stored runs, in sessions of ten."""
    past = session(folder, random, size)
    model = FakeModel(past.replies, chunk_size=1000)
    agent = Agent(model, tools=[company.get_shipment], workdir=folder, store=folder / ways.OLD)
    for number, question in enumerate(past.questions):
        agent.run(question, session=f"customer-{number // 10}")
    return Job(questions=past.questions, replies=[])


def _look_up(shipment: dict) -> str:
    return action("get_shipment", waybill=shipment["waybill"])


def _write_shipments(folder: Path, random: Random, count: int) -> list[dict]:
    records = inputs.shipments(random, count)
    _write_json(folder / "shipments.json", records)
    return records


def _ledger(folder: Path, random: Random, count: int) -> list[list]:
    """Write the table of branches, and return the header and the rows of one that refers to it."""
    branches = [f"W{number:04}" for number in range(count // 20)]
    listed = [[each, inputs.person(random), _region(each)] for each in branches]
    _write_csv(folder / "网点.csv", [["网点编号", "负责人", "大区"], *listed])
    fields = ("goods", "sent", "freight", "boxes")
    rows = [
        [each["waybill"], random.choice(branches), *map(each.get, fields)]
        for each in inputs.shipments(random, count)
    ]
    return [["运单号", "网点编号", "货物", "发货时间", "运费", "件数"], *rows]


def _region(branch: str) -> str:
    return ("华东", "华南", "西北", "Overseas")[int(branch[1:]) % 4]


def _write_json(path: Path, data: object) -> None:
    path.write_text(json.dumps(data, ensure_ascii=False), "utf-8")


def _write_csv(path: Path, rows: list[list]) -> None:
    with path.open("w", encoding="gbk", newline="") as file:
        csv.writer(file).writerows(rows)


@dataclass(frozen=True)
class Feature:
    title: str
    make: Callable[[Path, Random, int], Job]
    sizes: tuple[int, int]
    unit: str
    # The interfaces that offer it, each with the way to drive it.
    offered: Mapping[str, ways.Way] = field(default_factory=ways.ALL.copy)
    on_postgres: bool = False


_PYTHON = {"Python": ways.in_python}
_COMMAND = {"Command": ways.at_command}
_MOVE = {"Command": ways.moving_journal}

FEATURES = {
    "plain": Feature("A question with no tool", plain, (2, 200), "lines"),
    "hooks": Feature("Four hooks, masking a result", hooks, (300, 30_000), "records", _PYTHON),
    "query": Feature("`query_table`, a workbook joined to CSV", query, (1000, 50_000), "rows"),
    "save": Feature("`save_table`, a join as a workbook", save, (1000, 50_000), "rows"),
    "attach": Feature("`-f`, a Word file searched", attach, (8, 400), "pages", _COMMAND),
    "search": Feature("A new folder, searched three times", search, (6, 300), "files"),
    "edit": Feature("`edit_file` in GBK, with approval", edit, (2000, 200_000), "lines"),
    "result": Feature("A result, and 7 `read_result`", large_result, (600, 36_000), "records"),
    "fan-out": Feature("`run_python` fan-out", fan_out, (15, 900), "calls"),
    "long-run": Feature("`update_plan`, in a context of 8k", long_run, (10, 400), "steps"),
    "ask-user": Feature("`ask_user`, and resuming", ask_user, (4, 200), "earlier steps"),
    "small": Feature("The small profile, over a result", small_profile, (300, 30_000), "records"),
    "openapi": Feature("OpenAPI, loaded and called", openapi, (30, 1500), "operations"),
    "tool-search": Feature("Tool search", tool_search, (120, 4800), "tools"),
    "sqlite": Feature("A session on SQLite", session, (5, 200), "turns"),
    "postgres": Feature("A session on PostgreSQL", session, (5, 200), "turns", on_postgres=True),
    "move": Feature("`runs export`, then `runs import`", journal, (10, 600), "runs", _MOVE),
}
