import os
import re
import signal
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import docx
import pytest

from react_agent import Agent, Result, tools
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, eventually, using
from tests.helpers.documents import (
    observe,
    run_tool,
    write_pdf,
    write_slides,
    write_word,
    write_workbook,
)
from tests.helpers.model_server import ModelServer

pytestmark = pytest.mark.usefixtures("without_ocr")

RULE = "差旅费用须在返回后十五个工作日内报\n销，逾期不予受理。"


@pytest.fixture
def office(tmp_path):
    (folder := tmp_path / "公司制度").mkdir()
    (folder / "人事").mkdir()
    write_pdf(folder / "财务.pdf", ["总则：本办法适用于全体员工。", RULE])
    sections = {
        "年假": "入职满一年的员工享有五天带薪假期。",
        "Sick leave": "Bring a doctor's certificates.",
    }
    write_word(folder / "人事" / "假期.docx", sections, [("职级", "天数"), ("经理", "12")])
    write_slides(folder / "介绍.pptx", ["欢迎加入", "食堂在三楼"], note="周五供应饺子")
    write_workbook(folder / "通讯录.xlsx", {"北京": [("姓名", "分机"), ("张三", 8123)]})
    page = (
        '<meta charset="gb2312"><script>var x</script>'
        "<h2>门禁</h2><p>办公室的猫叫<b>团子</b>，朱镕喂它</p>"
    )
    (folder / "须知.html").write_bytes(page.encode("gbk"))
    (folder / "notes.txt").write_bytes("会议室要提前预约。投影仪找IT。".encode("gbk"))
    return folder


def places(folder, query):
    found = run_tool(folder, "search_files", query=query).sources
    return [(each.file, each.page or each.title) for each in found]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("财务.pdf", f"[page 1]\n总则：本办法适用于全体员工。\n\n[page 2]\n{RULE}"),
        ("介绍.pptx", "[page 1]\n欢迎加入\n\n[page 2]\n食堂在三楼\n周五供应饺子"),
        ("须知.html", "## 门禁\n\n办公室的猫叫团子，朱镕喂它"),
        (
            "通讯录.xlsx",
            'Columns: "姓名" VARCHAR, "分机" BIGINT. Rows: 1.\n\n# 北京\n姓名 | 分机\n张三 | 8123',
        ),
    ],
)
def test_a_document_is_read_as_text(office, name, text):
    assert observe(office, "read_file", filename=name) == text


def test_a_word_file_keeps_its_headings_and_tables(office):
    result = run_tool(office, "read_file", filename="人事/假期.docx")
    assert result.steps[0].observation.startswith("# 年假\n\n入职满一年")
    assert "| 经理 | 12 |" in result.steps[0].observation
    assert [each.title for each in result.sources] == ["年假", "Sick leave"]


def test_the_pages_of_a_long_document_join_up_and_name_their_sources(tmp_path):
    pages = [
        "\n".join(f"第{page}页第{line}行的内容。" for line in range(40)) for page in range(1, 6)
    ]
    write_pdf(tmp_path / "a.pdf", pages)
    whole, offset = "", 0
    while offset is not None:
        result = run_tool(tmp_path, "read_file", filename="a.pdf", offset=offset, context=2400)
        text, _, more = result.steps[0].observation.partition(
            "\n[The file goes on. Read more with offset="
        )
        assert {each.page for each in result.sources} >= set(
            map(int, re.findall(r"第(\d)页", text))
        )
        assert len(result.sources) <= 3
        whole, offset = whole + text, int(more[:-2]) if more else None
    assert whole == "\n\n".join(f"[page {n}]\n{page}" for n, page in enumerate(pages, 1))


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 30_000_001)


BAD = {
    "scan.pdf": (lambda path: write_pdf(path, ["", ""]), "scanned"),
    "locked.pdf": (lambda path: write_pdf(path, ["x"], password="pw"), "encrypted"),
    "cut.pdf": (lambda path: path.write_bytes(b"%PDF-1.4\n1 0 obj"), "damaged"),
    "locked.docx": (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600)), "damaged"),
    "cut.docx": (lambda path: path.write_bytes(b"PK\x03\x04 and no more"), "damaged"),
    "cut.pptx": (lambda path: path.write_bytes(b""), "damaged"),
    "cut.xlsx": (lambda path: path.write_bytes(b"PK\x03\x04 and no more"), "damaged"),
    "old.doc": (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0"), "damaged"),
    "invoice.ofd": (lambda path: path.write_bytes(b"PK"), "Save it as PDF, .docx"),
    "huge.docx": (zip_bomb, "over the limit"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_file_that_cannot_be_read_is_named_as_such_and_spoils_no_search(tmp_path, name):
    write, why = BAD[name]
    write(tmp_path / name)
    (tmp_path / "good.txt").write_text("The code is 4711.")
    result = run_tool(tmp_path, "read_file", filename=name)
    assert (result.steps[0].outcome, result.sources) == ("error", [])
    assert why in result.steps[0].observation
    found = observe(tmp_path, "search_files", query="code")
    assert "4711" in found and f"{name}: " in found and why in found


def test_a_scanned_page_among_others_is_marked(tmp_path):
    write_pdf(tmp_path / "a.pdf", ["", "text", ""])
    assert "2 of its 3 pages have no text" in observe(tmp_path, "search_files", query="text")
    assert "[page 1]\n[Not read: this page is probably scanned" in observe(
        tmp_path, "read_file", filename="a.pdf"
    )


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("差旅报销的期限是多久？", ("财务.pdf", 2)),
        ("报销", ("财务.pdf", 2)),  # a line break splits it
        ("年假", ("人事/假期.docx", "年假")),
        ("中午去哪层楼吃饭", ("介绍.pptx", 2)),  # it shares no word
        ("猫", ("须知.html", "门禁")),
        ("猫在哪", ("须知.html", "门禁")),
        ("IT", ("notes.txt", "")),
        ("饺子", ("介绍.pptx", 2)),
        ("张三的分机", ("通讯录.xlsx", "北京")),
        ("预约", ("notes.txt", "")),
        ("Do I need a ＣＥＲＴＩＦＩＣＡＴＥ?", ("人事/假期.docx", "Sick leave")),
        ('"doctor" NEAR(* -x) AND:', ("人事/假期.docx", "Sick leave")),
    ],
)
def test_a_search_finds_the_passage_and_its_place(office, query, place):
    assert places(office, query)[0] == place


def test_a_search_that_finds_nothing_has_no_sources(office):
    for query in ("火星", "What is a zebra?", "？！"):
        result = run_tool(office, "search_files", query=query)
        assert (result.steps[0].observation, result.sources) == (
            "No passage matches. Try other words.",
            [],
        )


def test_a_first_query_that_finds_nothing_gives_way_to_the_question(office):
    model = FakeModel([action("search_files", query="travel deadline"), answer("好")])
    result = Agent(model, tools=[tools.search_files], workdir=office).run("差旅报销的期限是多久？")
    assert result.sources[0].file == "财务.pdf"


def test_the_index_follows_the_folder_and_stays_out_of_it(tmp_path):
    (note := tmp_path / "a.txt").write_text("apples")
    assert places(tmp_path, "apples") == [("a.txt", "")]
    before = note.stat()
    note.write_text("lemons")
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))  # as a copy that keeps its time has
    assert (places(tmp_path, "apples"), places(tmp_path, "lemons")) == ([], [("a.txt", "")])
    note.rename(tmp_path / "b.txt")
    assert places(tmp_path, "lemons") == [("b.txt", "")]
    assert [each.name for each in tmp_path.iterdir()] == ["b.txt"]


def test_a_search_stays_in_the_folder(tmp_path):
    (inside := tmp_path / "in").mkdir()
    (inside / ".git").mkdir()
    for path in (
        tmp_path / "out.txt",
        inside / ".env",
        inside / ".git" / "config",
        inside / "~$a.txt",
    ):
        path.write_text("secret")
    for name, target in {
        "a.txt": tmp_path / "out.txt",
        "b.txt": inside / ".env",
        "up": tmp_path,
    }.items():
        (inside / name).symlink_to(target)
    os.mkfifo(inside / "pipe.txt")
    assert places(inside, "secret") == []


def test_a_tables_rows_and_a_document_do_not_hide_each_other(tmp_path):
    (tmp_path / "a.csv").write_text("kind,amount\n" + "travel,1\n" * 3000 + "taxi,2\n")
    (tmp_path / "b.txt").write_text("Travel costs of any amount must be claimed within 15 days.")
    assert {file for file, _ in places(tmp_path, "travel")} == {"a.csv", "b.txt"}
    assert {file for file, _ in places(tmp_path, "amount")} == {"a.csv", "b.txt"}
    assert "taxi | 2" in observe(tmp_path, "search_files", query="taxi")


@pytest.mark.parametrize("query", ["email", "1500", "iPhone 15", "employed", "酒吧 规定"])
def test_a_word_is_found_however_it_is_joined(tmp_path, query):
    (tmp_path / "a.txt").write_text(
        "An e-mail on the iPhone15: 1,500 self-employed. 酒吧消费不报销。"
    )
    assert places(tmp_path, query) == [("a.txt", "")]


def test_merged_cells_powers_and_fields_keep_their_meaning(tmp_path):
    rows = "<tr><th>a<th>b<tr><td rowspan=3>经理<td>500<tr> <td>400<tr><td>10<sup>6</sup>"
    (tmp_path / "a.html").write_text(f"<table>{rows}</table>")
    assert observe(tmp_path, "read_file", filename="a.html").endswith(
        "| 经理 | 400 |\n| 经理 | 10^6^ |"
    )
    document = docx.Document()
    paragraph, field = document.add_paragraph("Due: "), docx.oxml.OxmlElement("w:fldSimple")
    field.append(paragraph.add_run("15 March")._r)
    paragraph._p.append(field)
    document.save(tmp_path / "a.docx")
    assert observe(tmp_path, "read_file", filename="a.docx") == "Due: 15 March"


def test_a_damaged_index_is_made_anew(tmp_path):
    (tmp_path / "a.txt").write_text("apples")
    assert places(tmp_path, "apples")
    for path in Path(os.environ["REACT_AGENT_HOME"]).rglob("*.db*"):
        path.unlink()
        path.write_bytes(b"x" * 5000)
    assert "will be made anew" in observe(tmp_path, "search_files", query="apples")
    assert places(tmp_path, "apples")


def test_sources_come_from_tools_and_are_stored(office, tmp_path):
    inner = Agent(
        FakeModel([action("search_files", query="报销"), answer("见 假.pdf")]),
        tools=[tools.search_files],
    )
    model = FakeModel([action("clerk", task="查"), answer("来源：假.pdf")])
    agent = Agent(
        model, tools=[inner.as_tool("clerk", "Asks.")], workdir=office, store=tmp_path / "runs.db"
    )
    result = agent.run("报销期限？")
    source = {"file": "财务.pdf", "url": None, "page": 2, "title": "", "text": RULE}
    assert result.to_dict()["sources"] == [source]
    assert (
        agent.resume(result.run_id).sources
        == Result.loads(result.dumps()).sources
        == result.sources
    )


def test_the_command_answers_from_a_folder_and_lists_its_sources(command, office):
    write_pdf(office / "scan.pdf", [""])
    script = [
        action("search_files", query="报销"),
        action("write_to_file", filename="a.txt", content="x"),
    ]
    with ModelServer([*script, answer("十五个工作日")] * 2) as server:
        line = ["报销期限？", "--docs", "公司制度", "-t", "write_to_file", "--yes", *using(server)]
        first, second = command(*line), command(*line)
    assert first.stdout == "十五个工作日\n" and first.stderr.endswith(
        "Sources:\n  财务.pdf (page 2)\n"
    )
    assert "Indexing 7 files" in first.stderr and "Indexing" not in second.stderr
    assert "Not searched: scan.pdf. It has no text" in second.stderr
    assert (command.folder / "a.txt").exists() and not (office / "a.txt").exists()


def test_indexing_goes_on_after_a_kill(command):
    for number in range(600):
        (command.folder / f"{number}.txt").write_text(f"word{number} " + "一些文字。" * 300)

    def indexed():
        for path in Path(os.environ["REACT_AGENT_HOME"]).rglob("*.db-wal"):
            with closing(sqlite3.connect(str(path)[:-4])) as connection:
                ready = connection.execute(
                    "SELECT 1 FROM sqlite_master WHERE name = 'files'"
                ).fetchone()
                return ready and connection.execute("SELECT count(*) FROM files").fetchone()[0]
        return 0

    with ModelServer([action("search_files", query="word599"), answer("ok")]) as server:
        line = ["Go", "--docs", ".", "--no-store", *using(server)]
        process = command.start(*line)
        assert eventually(indexed)
        process.send_signal(signal.SIGKILL)
        process.communicate()
        left, done = 600 - indexed(), command(*line)
    assert 0 < left < 600 and f"Indexing {left} files" in done.stderr and "599.txt" in done.stderr
