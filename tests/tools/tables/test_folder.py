"""Joins across a folder, the cache, and `save_table`."""

import os
import stat

import openpyxl
import pytest

from react_agent import Agent
from react_agent.cli.documents import Documents
from react_agent.testing import FakeModel
from react_agent.tools import query_table, save_table
from tests.helpers.common import action, answer
from tests.helpers.documents import write_workbook
from tests.helpers.tables import ask


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    sheets = {
        "销售": [("id", "n"), (1, 10), (2, 20), (1, 5)],
        "目标": [("地区", "goal"), ("华东", 30)],
    }
    write_workbook(folder / "a.xlsx", sheets)
    (folder / "客户.csv").write_text("id,地区\n1,华东\n2,=1+1\n", "gbk")
    return folder


def saving(folder, *calls, tools=(save_table,)):
    replies = [action("save_table", **each) for each in calls]
    return Agent(FakeModel([*replies, answer("done")]), tools=tools, workdir=folder).run("Go")


def test_a_query_joins_other_files_and_sheets(folder):
    sql = """SELECT sum(n) / goal AS share FROM t JOIN '客户.csv' ON t.id = 客户.id
        JOIN 'a.xlsx#目标' USING (地区) GROUP BY goal"""
    assert ask(folder, "a.xlsx#销售", sql) == "share\n0.5"


@pytest.mark.parametrize("name", ["../secret.csv", ".secret.csv", "link.csv"])
def test_a_join_stays_inside_the_folder(folder, name):
    for secret in (folder.parent / "secret.csv", folder / ".secret.csv"):
        secret.write_text("word,n\nhunter2,1\n")
    (folder / "link.csv").symlink_to(folder.parent / "secret.csv")
    text = ask(folder, "客户.csv", f"FROM '{name}'")
    assert text.startswith("Error") and "hunter2" not in text


def test_the_cache_is_private_and_notices_a_change(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("REACT_AGENT_HOME", str(tmp_path / "home"))
    path = folder / "big.csv"
    path.write_text("item,n\n" + "a long name,1\n" * 10_000)
    sql = "SELECT sum(n) s FROM t"
    assert ask(folder, "big.csv", sql) == ask(folder, "big.csv", sql) == "s\n10000"
    [entry] = (tmp_path / "home" / ".tables").iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (entry, entry.parent)] == [0o600, 0o700]

    for number in range(250):
        entry.with_name(f"{number}.duckdb").touch()
    before = path.stat()
    path.write_text("item,n\n" + "a long name,2\n" * 10_000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ask(folder, "big.csv", sql) == "s\n20000"
    assert len(list(entry.parent.iterdir())) == 200


def test_a_whole_result_is_saved_and_text_stays_text(folder):
    sql = "SELECT 地区, range AS n FROM t, range(150) ORDER BY id, n"
    result = saving(
        folder,
        {"filename": "客户.csv", "sql": sql, "save_as": "out/a.csv"},
        {"filename": "客户.csv", "sql": sql, "save_as": "b.xlsx", "chart": "bar"},
    )
    assert result.steps[0].observation == "Saved out/a.csv. Rows: 300. Columns: 地区, n."
    text = (folder / "out/a.csv").read_bytes().decode()
    assert text.startswith("\ufeff地区,n\r\n华东,0\r\n") and text.endswith("'=1+1,149\r\n")
    sheet = openpyxl.load_workbook(folder / "b.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[301]] == [("=1+1", "s"), (149, "n")]
    assert len(sheet._charts) == 1


def test_replacing_a_file_that_the_run_did_not_make_needs_approval(folder):
    before = (folder / "a.xlsx").read_bytes()
    result = saving(folder, {"filename": "客户.csv", "sql": "FROM t", "save_as": "a.xlsx"})
    assert result.status == "needs_approval" and (folder / "a.xlsx").read_bytes() == before


@pytest.mark.parametrize("save_as", ["../out.csv", ".out.csv", "out.txt", "out.csv"])
def test_a_refusal_writes_nothing(folder, save_as):
    (folder / "doubt.csv").write_text("item,n\n" + "a,1\n" * 200 + "b,1.250\n")
    [step] = saving(folder, {"filename": "doubt.csv", "sql": "FROM t", "save_as": save_as}).steps
    assert step.outcome == "error" and not (folder / save_as).exists()


def test_with_documents_it_reads_those_and_writes_to_the_working_folder(folder, tmp_path):
    (tmp_path / "out").mkdir()
    saving(
        tmp_path / "out",
        {"filename": "客户.csv", "sql": "SELECT id FROM t", "save_as": "ids.csv"},
        {"filename": "ids.csv", "sql": "SELECT sum(id) s FROM t", "save_as": "sum.csv"},
        tools=Documents({query_table: [str(folder)]}, [], serves_many=False).added_to([save_table]),
    )
    assert (tmp_path / "out/sum.csv").read_text("utf-8-sig") == "s\n3\n"
