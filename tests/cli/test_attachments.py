import base64
import os
from pathlib import Path

import pytest

from tests.helpers.common import action, answer, last, latest, using
from tests.helpers.documents import write_word
from tests.helpers.model_server import Failure, ModelServer

SALES = "region,amount\n" + "east,2\n" * 3000


def read(name):
    return action("read_file", filename=name)


def total(name):
    return action("query_table", filename=name, sql="SELECT sum(amount) FROM t")


@pytest.fixture
def elsewhere(tmp_path):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    (folder / "sales.csv").write_text(SALES)
    (folder / "private.csv").write_text("amount\n4711\n")
    return folder


def test_a_small_document_and_an_image_go_in_the_question(command):
    write_word(command.folder / "rules.docx", {"Leave": "Five days {{ x }}."})
    (command.folder / "a.png").write_bytes(b"\x89PNG")
    with ModelServer([answer("ok")]) as server:
        done = command("-f", "rules.docx", "-f", "a.png", "How long?", *using(server))
    assert done.stdout == "ok\n", done.stderr
    text, image = latest(server.requests[0].body["messages"])[:2]
    assert text["text"].endswith("rules.docx holds this text:\n# Leave\n\nFive days {{ x }}.")
    assert image["image_url"]["url"].endswith(base64.b64encode(b"\x89PNG").decode())


def test_the_tools_reach_the_attached_files_and_none_beside_them(command, elsewhere):
    (elsewhere / "long.txt").write_text("Nothing here. " * 3000 + "The zebra is called Momo.")
    (command.folder / "own.txt").write_text("4711")
    script = [total("sales.csv"), action("search_files", query="zebra"), total("private.csv")]
    script += [read(str(elsewhere / "private.csv")), read("own.txt"), answer("ok")]
    with ModelServer(script) as server:
        files = ["-f", elsewhere / "sales.csv", "-f", elsewhere / "long.txt"]
        command("Go", *files, *using(server))
    question, summed, found, *refused = map(last, server.requests)
    assert len(question) < 500 and "region,amount" in question
    assert "6000" in summed and "Momo" in found
    assert len(refused) == 3 and "4711" not in str(refused)


def test_a_named_tool_keeps_the_working_folder(command, elsewhere):
    (command.folder / "own.txt").write_text("4711")
    (command.folder / "sales.csv").write_text("another file")
    with ModelServer([read("own.txt"), read("sales.csv"), answer("ok")]) as server:
        command("Go", "-f", elsewhere / "sales.csv", "-t", "read_file", *using(server))
    assert "4711" in last(server.requests[1]) and "east" in last(server.requests[2])


def test_an_attachment_lasts_through_resume_and_follow_ups(command, elsewhere):
    script = [Failure(400), total("sales.csv"), answer("a")]
    script += [total("sales.csv"), total("private.csv"), answer("b")]
    with ModelServer(script) as server:
        command("Total?", "-f", elsewhere / "sales.csv", *using(server))
        (elsewhere / "sales.csv").unlink()
        assert command("resume").stdout == "a\n"
        (elsewhere / "sales.csv").write_text("amount\n55\n")
        assert command("-c", "And now?", "-f", elsewhere / "private.csv").stdout == "b\n"
    assert "6000" in last(server.requests[2])
    assert "private.csv" in last(server.requests[3]) and "sales" not in last(server.requests[3])
    assert "55" in last(server.requests[4]) and "4711" in last(server.requests[5])


def test_a_chat_attaches_its_files_to_each_conversations_first_question(command):
    (command.folder / "note.txt").write_text("The code is 4711.")
    with ModelServer(
        [answer("a"), answer("b"), answer("c"), read("note.txt"), answer("d")]
    ) as server:
        command("chat", "-f", "note.txt", *using(server), stdin="One\nTwo\n/new\nThree\n")
        command("chat", "-c", stdin="Four\n")
    assert ["4711" in last(each) for each in server.requests] == [True, False, True, False, True]


@pytest.mark.parametrize(("name", "why"), [("a.bin", "not text"), ("a.docx", "damaged")])
def test_a_file_that_cannot_be_read_stops_the_command(command, name, why):
    (command.folder / name).write_bytes(bytes(range(256)))
    with ModelServer([]) as server:
        done = command("Go", "-f", name, *using(server))
    assert (done.returncode, server.requests) == (2, [])
    assert f"Cannot attach {name}" in done.stderr and why in done.stderr


def test_a_large_piped_table_is_queried_and_not_put_in_the_prompt(command):
    rows = "地区,amount\n" + "华东,2\n" * 3000
    with ModelServer([total("stdin.csv"), answer("ok")]) as server:
        command("Total?", "--no-store", *using(server), stdin=rows.encode("gbk"))
    assert len(last(server.requests[0])) < 300 and "6000" in last(server.requests[1])
    assert not Path(os.environ["REACT_AGENT_HOME"], ".attachments").exists()


@pytest.mark.parametrize(
    "text",
    ["a,b\n1,2", "2026-01-05 10:00:00,123 INFO started\n" * 300, '{"a": 1, "b": 2}\n' * 900],
    ids=["small table", "log", "JSON lines"],
)
def test_other_piped_text_stays_in_the_question(command, text):
    with ModelServer([answer("ok")]) as server:
        command("Go", *using(server), stdin=text)
    assert text.strip() in last(server.requests[0])
