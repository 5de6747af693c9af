import codecs
import os
import random
import re
import resource
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from react_agent import Agent
from react_agent.testing import FakeModel
from react_agent.tools.workspace.tools import append_to_file, list_files, read_file, write_to_file
from tests.helpers.common import action, answer, last, prompt

TOOLS = [read_file, write_to_file, append_to_file, list_files]
TEXT = "一月的预算是 4200 元。\nRent: 1,500\n"
SAVED = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "gbk"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (b"", "utf-16-be"),
]
NOTE = re.compile(r"\n\[The file goes on\. Read more with offset=(\d+)\.\]\Z")


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / ".cache" / "work"  # a dot above the working folder hides nothing
    folder.mkdir(parents=True)
    return folder


def agent(work, *actions, context=None, **options):
    return Agent(
        FakeModel([*actions, answer("done")], context=context), tools=TOOLS, workdir=work, **options
    )


def call(work, tool, *, approve=None, context=None, store=None, **args):
    (step,) = (
        agent(work, action(tool, **args), approve=approve, context=context, store=store)
        .run("Go")
        .steps
    )
    return step


def read(work, data):
    (work / "a.txt").write_bytes(data)
    return call(work, "read_file", filename="a.txt").observation


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_a_file_is_read_and_added_to_as_it_was_saved(work, mark, encoding, line_end):
    assert read(work, mark + TEXT.replace("\n", line_end).encode(encoding)) == TEXT
    call(work, "append_to_file", filename="a.txt", content="二月\n三月\r\n", approve=True)
    expected = (TEXT + "二月\n三月\n").replace("\n", line_end)
    assert (work / "a.txt").read_bytes() == mark + expected.encode(encoding)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(text, "gbk") for text in ("联通", "北京", "朱镕基", "python和java")],
        *[(text, "utf-8") for text in ("café", "α é", "Привет", "😀", "ș", "күн", "Қазақ", "ǯ")],
        ("café – “naïve”", "cp1252"),
    ],
)
def test_short_files_are_not_misread(work, text, encoding):
    assert read(work, text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["күн", "үй", "әке", "ș", "é", "ID3,a", "plain", "\x1b[31mred\x1b[0m", ""]
)
def test_a_short_utf8_file_stays_utf8(work, text):
    call(work, "write_to_file", filename="a.txt", content=text)
    call(work, "append_to_file", filename="a.txt", content=" 你好 ай", approve=True)
    assert (work / "a.txt").read_bytes() == f"{text} 你好 ай".encode()


@pytest.mark.parametrize(
    "data",
    [
        (TEXT + "完").encode("gbk")[:-1],
        (TEXT + "完").encode("utf-16")[:-1],
        TEXT.encode() * 9000 + TEXT.encode("gbk"),
    ],
    ids=["cut GBK", "cut UTF-16", "mixed"],
)
def test_nothing_is_added_to_a_file_that_is_not_valid_throughout(work, data):
    (work / "a.txt").write_bytes(data)
    step = call(work, "append_to_file", filename="a.txt", content="二月", approve=True)
    assert "could corrupt it" in step.observation and (work / "a.txt").read_bytes() == data


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_file_cut_inside_a_character_is_still_read(work, encoding):
    assert read(work, (TEXT * 3 + "完").encode(encoding)[:-1]) == TEXT * 3 + "\ufffd"


def test_a_stray_zero_does_not_make_text_binary(work):
    assert read(work, f"{TEXT}\0{TEXT}".encode()) == f"{TEXT}\0{TEXT}"


def test_the_encoding_is_found_after_a_long_plain_start(work):
    (work / "a.txt").write_bytes(b"x" * 327_679 + "预算".encode("gbk"))
    call(work, "append_to_file", filename="a.txt", content="很多", approve=True)
    assert call(work, "read_file", filename="a.txt", offset=327_678).observation == "x预算很多"


@pytest.mark.parametrize(
    "data",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        b"PK\3\4\x14\0",
        b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n",
        b"abc\0defg",
        bytes(100),
        random.Random(1).randbytes(5000),
    ],
    ids=range(6),
)
def test_a_binary_file_is_named_as_such(work, data):
    assert f"binary file of {len(data)} bytes" in read(work, data)
    assert "binary" in call(work, "append_to_file", filename="a.txt", content="x").observation


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("separator", ["\n", ""])
def test_pages_join_up_though_the_room_changes(work, encoding, separator):
    text = separator.join(f"第{n}行的内容 line {n} 😀" for n in range(900))
    (work / "a.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    pages, offset = [], 0
    while offset is not None:
        model = FakeModel(
            [action("read_file", filename="a.txt", offset=offset), answer("done")],
            context=[2048, 9000, 4096][len(pages) % 3],
        )
        page = Agent(model, tools=[read_file], workdir=work).run("Go").steps[0].observation
        assert page.strip() in last(model.requests[-1])
        note = NOTE.search(page)
        pages.append(NOTE.sub("", page))
        offset = int(note[1]) if note else None
    assert len(pages) > 3
    assert "".join(pages) == text


def test_a_file_of_gigabytes_is_not_loaded(work):
    read(work, b"word " * 20_000)
    os.truncate(work / "a.txt", 4 << 30)
    tracemalloc.start()
    try:
        page = call(work, "read_file", filename="a.txt").observation
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        (work / "a.txt").unlink()
    assert page.startswith("word word") and NOTE.search(page)
    assert peak < 20e6


def test_the_ends_of_a_file(work):
    assert read(work, b"") == "(The file is empty.)"
    assert "ends before" in call(work, "read_file", filename="a.txt", offset=10**30).observation
    assert "negative" in call(work, "read_file", filename="a.txt", offset=-1).observation


@pytest.mark.parametrize("name", ["Budget.TXT", "budget", "budgte.txt", "other/budget.txt"])
def test_a_missing_file_names_near_matches(work, name):
    (work / "docs").mkdir()
    for each in ("docs/budget.txt", ".budget.txt", "zoo.txt"):
        (work / each).touch()
    assert call(work, "read_file", filename=name).observation.endswith(
        "exist. Similar: docs/budget.txt"
    )


@pytest.fixture
def maze(work):
    (work / ".git").mkdir()
    (work / "sub").mkdir()
    for path in (
        work.parent / "outer.txt",
        work / ".env",
        work / ".git/config",
        work / "sub/plain.txt",
    ):
        path.write_text("original")
    links = {
        "out": "../outer.txt",
        "up": "..",
        "dangling": "../new.txt",
        "env": ".env",
        "git": ".git",
    }
    for name, target in (
        links | {"loop": "loop", ".alias": "sub/plain.txt", "fine": "sub"}
    ).items():
        (work / name).symlink_to(target)
    os.mkfifo(work / "pipe")
    return work


@pytest.mark.parametrize(
    ("name", "why"),
    [
        *[
            (name, "outside")
            for name in ("../outer.txt", "sub/../../new.txt", "{}/../outer.txt", "{}2/a")
        ],
        *[
            (name, "outside")
            for name in ("out", "up/outer.txt", "dangling", "loop/../out", "no/../out", "~/a")
        ],
        *[
            (name, "hidden")
            for name in (".env", "env", ".git/config", "git/new", ".alias", "sub/.new")
        ],
        *[
            (name, "journal")
            for name in ("runs.db", "runs.db-wal", "RUNS.db-shm", "runs.db-locks/a")
        ],
        *[(name, "not a regular file") for name in ("pipe", "loop")],
        *[(name, "is a folder") for name in ("sub", "new/", ".")],
        ("a\0b", "null character"),
        ("x" * 300, "too long"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_is_out_of_bounds_is_refused_without_asking(maze, monkeypatch, name, why):
    monkeypatch.setenv("HOME", str(maze.parent))
    name = name.format(maze)
    changes = [
        action(tool, filename=name, content="x") for tool in ("write_to_file", "append_to_file")
    ]
    result = agent(maze, action("read_file", filename=name), *changes, store=maze / "runs.db").run(
        "Go"
    )
    assert [why in step.observation for step in result.steps] == [True] * 3
    assert sorted(path.name for path in maze.parent.iterdir()) == ["outer.txt", "work"]
    assert {(maze / name).read_text() for name in ("out", ".env", ".alias", "git/config")} == {
        "original"
    }


@pytest.mark.parametrize("name", ["{}/sub/plain.txt", "fine/plain.txt", "./sub/../sub/plain.txt "])
def test_any_way_to_a_file_inside_is_fine(maze, name):
    assert call(maze, "read_file", filename=name.format(maze)).observation == "original"


def test_a_listing_shows_only_what_can_be_reached(maze):
    listed = call(maze, "list_files", store=maze / "runs.db").observation
    assert listed.splitlines() == ["fine/", "pipe", "sub/", "sub/plain.txt"]
    assert call(maze, "list_files", folder="sub").observation == "sub/plain.txt"
    assert "outside" in call(maze, "list_files", folder="up").observation
    assert "hidden" in call(maze, "list_files", folder="git").observation


def test_a_long_listing_says_that_it_is_cut(work):
    assert call(work, "list_files").observation == "(The folder is empty.)"
    for n in range(500):
        (work / f"report-{n:03}.txt").touch()
    lines = call(work, "list_files", context=4096).observation.splitlines()
    assert lines[0] == "report-000.txt" and "There are more" in lines[-1]


def test_only_files_from_before_the_run_need_approval(work, driver, tmp_path):
    (work / "old.txt").write_text("old")
    writer = agent(
        work,
        action("write_to_file", filename="计划/new.txt", content="一"),
        action("write_to_file", filename="old.txt", content="new"),
        action("append_to_file", filename="./计划/new.txt", content="二"),
        action("append_to_file", filename="old.txt", content="er"),
        store=tmp_path / "runs.db",
    )
    paused = driver.run(writer, "Go")
    assert paused.pending.args["filename"] == "old.txt" and (work / "old.txt").read_text() == "old"
    paused = driver.resume(writer, paused.run_id, approve=True)
    assert paused.pending.args == {"filename": "old.txt", "content": "er"}
    assert driver.resume(writer, paused.run_id, approve=False).answer == "done"
    assert [(work / name).read_text() for name in ("old.txt", "计划/new.txt")] == ["new", "一二"]


@pytest.mark.parametrize("tool", ["write_to_file", "append_to_file"])
def test_what_the_encoding_cannot_hold_is_refused_without_asking(work, tool):
    (work / "a.txt").write_bytes(TEXT.encode("gbk"))
    step = call(work, tool, filename="a.txt", content="好😀")
    assert "GBK, cannot hold '😀'" in step.observation
    assert (work / "a.txt").read_bytes() == TEXT.encode("gbk")


def overwrite(work, content):
    call(work, "write_to_file", filename="a.txt", content=content, approve=True)
    return (work / "a.txt").read_bytes()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_a_file_is_overwritten_as_it_was_saved(work, mark, encoding, line_end):
    saved = mark + TEXT.replace("\n", line_end).encode(encoding)
    assert overwrite(work, read(work, saved)) == saved
    changed = mark + f"二月的预算{line_end}未定{line_end}".encode(encoding)
    assert overwrite(work, "二月的预算\n未定\r\n") == changed


def test_each_line_of_a_file_with_mixed_ends_keeps_its_own(work):
    saved = b'id,note\r\n1,"two\nlines"\r\n\n\r\n2,short\r\n'
    shown = read(work, saved)
    assert overwrite(work, shown) == saved
    assert overwrite(work, f"title\n{shown}3,new") == b"title\r\n" + saved + b"3,new"


def test_a_gb18030_file_can_be_written_back_with_what_gbk_lacks(work):
    saved = f"{TEXT}😀\n".encode("gb18030")
    assert overwrite(work, read(work, saved)) == saved


@pytest.mark.parametrize("old", [b"", b"one line", bytes(range(256))], ids=len)
def test_a_file_with_no_format_to_keep_gets_the_text_as_it_is(work, old):
    (work / "a.txt").write_bytes(old)
    assert overwrite(work, "一\r\n二\n") == "一\r\n二\n".encode()


@pytest.mark.parametrize("tool", ["write_to_file", "append_to_file"])
def test_a_change_keeps_the_mode_and_the_link(work, tool):
    (work / "run.sh").touch()
    (work / "run.sh").chmod(0o750)
    (work / "link").symlink_to("run.sh")
    call(work, tool, filename="link", content="true", approve=True)
    assert (work / "link").is_symlink() and (work / "run.sh").read_text() == "true"
    assert (work / "run.sh").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("tool", ["write_to_file", "append_to_file"])
def test_a_write_that_fails_half_way_leaves_no_trace(work, tool):
    (work / "a.txt").write_text("old")
    writer = agent(work, action(tool, filename="a.txt", content="x" * 2000), approve=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = writer.run("Go")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.steps[0].observation == "Cannot write a.txt: File too large."
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.txt": "old"}


def test_appends_from_many_threads_are_all_kept(work):
    def append(n):
        call(work, "append_to_file", filename="log", content=f"{n}\n", approve=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(24)))
    assert sorted(map(int, (work / "log").read_text().split())) == list(range(24))


def test_a_chinese_question_gets_chinese_descriptions():
    model = FakeModel(answer("好"))
    Agent(model, tools=TOOLS).run("有哪些文件？")
    assert "在文件末尾追加文本" in prompt(model.requests[0])


@pytest.mark.parametrize("tool", ["write_to_file", "append_to_file"])
@pytest.mark.parametrize(
    "name",
    [
        "a.xlsx",
        "报告.DOCX",
        "new/a.pdf",
        "a.png",
        "a.mp3",
        "a.tar.gz",
        "a.et",
        "a.sqlite",
        "a.xls. ",
    ],
)
def test_text_is_not_written_under_the_name_of_a_binary_format(work, tool, name):
    step = call(work, tool, filename=name, content="a,b")
    assert "is a binary format" in step.observation and ".csv" in step.observation
    assert not list(work.iterdir())


def test_a_workbook_is_not_replaced_with_text_through_a_link(work):
    (work / "a.xlsx").write_bytes(b"PK")
    (work / "a.txt").symlink_to("a.xlsx")
    step = call(work, "write_to_file", approve=True, filename="a.txt", content="text")
    assert "is a binary format" in step.observation and (work / "a.xlsx").read_bytes() == b"PK"


@pytest.mark.parametrize(
    "name", ["a.svg", "a.ts", "a.html", "a.rtf", "a.xlsx.csv", "a.ipynb", "pdf", "a.xyz"]
)
def test_any_other_name_is_written(work, name):
    call(work, "write_to_file", filename=name, content="text")
    assert (work / name).read_text() == "text"


def test_what_another_program_appends_is_kept(work):
    with (work / "log.txt").open("a", buffering=1) as log:
        log.write("theirs\n")
        call(work, "append_to_file", approve=True, filename="log.txt", content="ours\n")
        log.write("theirs again\n")
    assert (work / "log.txt").read_text() == "theirs\nours\ntheirs again\n"


def test_an_append_does_not_reach_outside_through_a_hard_link(work, tmp_path):
    (tmp_path / "outside.txt").write_text("old")
    (work / "a.txt").hardlink_to(tmp_path / "outside.txt")
    call(work, "append_to_file", approve=True, filename="a.txt", content=" new")
    assert ((work / "a.txt").read_text(), (tmp_path / "outside.txt").read_text()) == (
        "old new",
        "old",
    )
