"""Search by meaning, with the real engine and a tiny model, and what a file's name counts for."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from react_agent.providers.local.embedder import Embedder
from react_agent.tools.documents.index import Index
from react_agent.tools.workspace.folder import WorkingFolder
from tests.helpers.common import action, answer, eventually, last, using
from tests.helpers.documents import observe, run_tool
from tests.helpers.model_server import ModelServer
from tests.helpers.tiny_embedder import write_embedder

MODEL = "REACT_AGENT_SEARCH_MODEL"


@pytest.fixture
def folder(tmp_path, tiny_embedder, monkeypatch):
    monkeypatch.setenv(MODEL, str(tiny_embedder))
    (tmp_path / "a.txt").write_text("Park your car behind gate X42.")
    (tmp_path / "b.txt").write_text("See a doctor within two days.")
    return tmp_path


def files(folder, query):
    return [each.file for each in run_tool(folder, "search_files", query=query).sources]


def open_index():
    [path] = Path(os.environ["REACT_AGENT_HOME"]).glob(".indexes/*.db")
    return closing(sqlite3.connect(path))


def count_vectors():
    with open_index() as index:
        return index.execute("SELECT count(*) FROM vectors").fetchone()[0]


def write_reports(folder):
    filler = "".join(f"## 事项{n}\n\n第{n}项工作按计划推进。\n\n" for n in range(40))
    named = "## 附表\n\n货币资金 900，应收票据 107，存货 55，固定资产 300。"
    other = "## 应收票据\n\n应收票据 640，其中银行承兑的应收票据 600。"
    (folder / "远山药业年报.md").write_text(filler + named, "utf-8")
    (folder / "星河电器年报.md").write_text(filler + other, "utf-8")


def test_a_passage_that_shares_no_word_is_found_only_with_the_model(folder, monkeypatch):
    assert files(folder, "automobile")[0] == "a.txt"
    assert files(folder, "physician")[0] == "b.txt"
    monkeypatch.setenv(MODEL, "none")
    assert (files(folder, "automobile"), files(folder, "car")) == ([], ["a.txt"])


def test_a_code_and_a_tables_row_are_still_found_by_their_words(folder):
    rows = "".join(f"D{number},salary\n" for number in range(500))
    (folder / "c.csv").write_text(f"order,kind\n{rows}")
    assert "D377 | salary" in observe(folder, "search_files", query="the wages in D377")
    assert files(folder, "X42")[0] == "a.txt"
    assert count_vectors() == 3


def test_the_vectors_follow_the_files_and_the_model(folder, tmp_path_factory, monkeypatch):
    assert files(folder, "physician")[0] == "b.txt"
    (folder / "a.txt").write_text("Ask the doctor.")
    (folder / "b.txt").write_text("Your salary comes on Friday.")
    assert files(folder, "physician")[0] == "a.txt"
    monkeypatch.setenv(MODEL, str(write_embedder(tmp_path_factory.mktemp("another"))))
    assert files(folder, "wages")[0] == "b.txt"
    assert count_vectors() == 2


def test_a_file_changed_while_it_is_embedded_gets_no_stale_vector(folder, monkeypatch):
    index = Index(WorkingFolder(folder, None))
    index.update()
    embed = Embedder.embed

    def embed_and_change(self, texts):
        if "doctor" in texts[0]:
            (folder / "b.txt").write_text("Your salary comes on Friday.")
            index.update()
        return embed(self, texts)

    monkeypatch.setattr(Embedder, "embed", embed_and_change)
    index.embed().future.result()
    assert files(folder, "wages")[0] == "b.txt"


def test_embedding_goes_on_after_a_kill(command, folder):
    sections = [f"# {number}\n\n" + "Nothing of note here. " * 5 for number in range(150)]
    (folder / "c.md").write_text("\n".join(sections))
    (folder / "d.md").write_text("Your salary comes on Friday.")
    Index(WorkingFolder(folder, None)).update()
    with ModelServer([action("search_files", query="wages"), answer("ok")]) as server:
        process = command.start("Go", "--docs", ".", "--no-store", *using(server))
        assert eventually(count_vectors)
        process.kill()
        process.communicate()
    with open_index() as index, index:
        # A vector that is made again would lose this mark.
        marked = index.execute("UPDATE vectors SET rowid = -rowid").rowcount
    Index(WorkingFolder(folder, None)).embed().future.result()
    with open_index() as index:
        assert index.execute("SELECT sum(rowid < 0) FROM vectors").fetchone() == (marked,)
    assert marked < count_vectors() == 153
    assert files(folder, "wages")[0] == "d.md"


def test_a_model_that_cannot_be_loaded_leaves_the_search_by_words(folder, monkeypatch):
    (folder / ".cut.gguf").write_bytes(b"GGUF and no more")
    monkeypatch.setenv(MODEL, str(folder / ".cut.gguf"))
    found = observe(folder, "search_files", query="car")
    assert found.startswith("1. a.txt") and "Only words were compared" in found
    assert "Cannot load" in found


def test_the_command_searches_by_meaning(command, folder):
    with ModelServer([action("search_files", query="physician"), answer("ok")]) as server:
        command("Go", "--docs", ".", *using(server))
    assert "1. b.txt" in last(server.requests[1])


@pytest.mark.parametrize("company", ["远山药业", "星河电器", "遠山藥業"])
def test_a_name_in_the_query_picks_the_file_of_that_name(tmp_path, company):
    write_reports(tmp_path)
    best = run_tool(tmp_path, "search_files", query=f"{company} 应收票据").sources[0]
    assert ("640" if company == "星河电器" else "107") in best.text


def test_an_index_of_the_first_format_is_made_anew(tmp_path):
    (tmp_path / "a.txt").write_text("apples")
    assert files(tmp_path, "apples")
    [path] = Path(os.environ["REACT_AGENT_HOME"]).glob(".indexes/*.db")
    for each in path.parent.iterdir():
        each.unlink()
    with closing(sqlite3.connect(path)) as old:
        old.executescript("""
            CREATE TABLE files (name BLOB PRIMARY KEY, version TEXT NOT NULL, problem TEXT);
            CREATE TABLE passages (number INTEGER PRIMARY KEY, file REFERENCES files, text TEXT);
            CREATE INDEX passages_by_file ON passages (file);
            CREATE VIRTUAL TABLE terms USING fts5 (prose, cells);
            INSERT INTO files VALUES ('a.txt', '1', NULL);
            INSERT INTO passages VALUES (1, 'a.txt', 'pears');
            PRAGMA application_id = 0x52654978;
            PRAGMA user_version = 1;
        """)
    assert (files(tmp_path, "apples"), files(tmp_path, "pears")) == (["a.txt"], [])


@pytest.mark.real_model
@pytest.mark.timeout(900)
@pytest.mark.slow
def test_the_default_model_finds_reworded_questions_in_either_language(tmp_path, monkeypatch):
    monkeypatch.setenv(MODEL, "default")
    write_reports(tmp_path)
    (tmp_path / "a.txt").write_text("口令不得少於12位，每90天更換一次。", "utf-8")
    (tmp_path / "b.txt").write_text("Media enquiries are referred to the press office.")
    (tmp_path / "c.txt").write_text("The spare is ZK4711.")
    index = Index(WorkingFolder(tmp_path, None))
    index.update()
    index.embed().future.result()
    expected = {
        "密码要多长？": "a.txt",
        "How long must my password be?": "a.txt",
        "记者来采访该怎么办？": "b.txt",
        "ZK4711": "c.txt",
        "远山药业 应收票据": "远山药业年报.md",
    }
    assert {query: files(tmp_path, query)[0] for query in expected} == expected
