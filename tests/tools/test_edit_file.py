import codecs
import random
import re

import pytest

from react_agent import Agent, tool
from react_agent.testing import FakeModel
from react_agent.tools import append_to_file, edit_file, read_file, write_to_file
from react_agent.tools.workspace.diffs import diff_of
from tests.helpers.common import action, answer
from tests.tools.test_file_tools import SAVED


def run(folder, *actions, **options):
    model = FakeModel([*actions, answer("done")])
    return Agent(model, tools=[edit_file, write_to_file], workdir=folder, **options).run("Go")


def edit(folder, data, old, new):
    """The tool's step, and the file's bytes after it."""
    (folder / "a.txt").write_bytes(data)
    call = action("edit_file", filename="a.txt", old=old, new=new)
    (step,) = run(folder, call, approve=True).steps
    return step, (folder / "a.txt").read_bytes()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_an_edit_keeps_the_encoding_and_the_line_ends(tmp_path, mark, encoding, line_end):
    def saved(text):
        return mark + text.replace("\n", line_end).encode(encoding)

    before = saved("预算表\n一月的预算\n是 4200 元。\nRent")
    _, after = edit(tmp_path, before, "预算\n是 4200", "房租\n和水电\n是 4300")
    assert after == saved("预算表\n一月的房租\n和水电\n是 4300 元。\nRent")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b'a\r\n"b\nc"\r\nd\r\n', "b\nc", "B\nC", b'a\r\n"B\nC"\r\nd\r\n'),
        (b"a\r\nb\nc\r\nd", "c", "c\ne", b"a\r\nb\nc\r\ne\r\nd"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "b\r\n", "", b"a\r\nc\r\n"),
        (codecs.BOM_UTF8 + b"only", "only", "", codecs.BOM_UTF8),
        (b"x = 1\n  y\n", "  y", "\ty ", b"x = 1\n\ty \n"),
        (b"a.c abc", "a.c", r"\1", rb"\1 abc"),
    ],
)
def test_only_the_place_changes(tmp_path, before, old, new, after):
    assert edit(tmp_path, before, old, new)[1] == after


@pytest.mark.parametrize(
    ("data", "old", "said"),
    [
        (b"tea\r\nmilk\r\ntea\r\n", "tea", "2 places in a.txt (line 1, 3)"),
        (b"aaa", "aa", "2 places in a.txt (line 1)"),
        (b"tea\n" * 50, "tea", "50 places in a.txt (line 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ...)"),
        (b"one\ntwo\n\tthree\n", "two\n  three", "at line 3:\n\tthree"),
        (b"one", "zebra", "old is not in a.txt"),
        (b"one", "", "old is empty"),
        ("新".encode(), "新", "the same"),
        (b"caf\xe9 au lait, d\xe9j\xe0 vu", "lait", "cannot hold '新'"),
        ("一月的预算是 4200 元。完".encode("gbk")[:-1], "4200", "not valid"),
        (bytes(range(256)), "abc", "binary"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why_and_changes_nothing(tmp_path, data, old, said):
    step, after = edit(tmp_path, data, old, "新")
    assert said in step.observation
    assert after == data


def test_only_a_file_that_the_run_did_not_create_needs_approval(tmp_path):
    change = action("edit_file", filename="a.txt", old="one", new="two")
    create = action("write_to_file", filename="a.txt", content="one one!")
    own = action("edit_file", filename="a.txt", old="one!", new="2")
    assert run(tmp_path, create, own).answer == "done"
    assert run(tmp_path, change).status == "needs_approval"
    assert (tmp_path / "a.txt").read_text() == "one 2"
    assert not edit_file.idempotent


@pytest.mark.parametrize("name", [".env", "../outside.txt", "link.txt", "a.docx", "missing.txt"])
def test_a_file_out_of_bounds_is_neither_edited_nor_shown(tmp_path, name):
    work = tmp_path / "work"
    work.mkdir()
    files = [work / ".env", tmp_path / "outside.txt", work / "a.docx"]
    for file in files:
        file.write_text("private")
    (work / "link.txt").symlink_to(tmp_path / "outside.txt")
    args = {"filename": name, "old": "private", "new": "x"}
    (step,) = run(work, action("edit_file", **args)).steps
    assert step.outcome == "error"
    assert [file.read_text() for file in files] == ["private"] * 3
    assert diff_of(edit_file, args, work) is None
    assert "private" not in str(diff_of(write_to_file, {"filename": name, "content": ""}, work))


def test_each_change_is_shown_as_a_diff_and_not_made(tmp_path):
    data = "".join(f"第{n}行\r\n" for n in range(1, 10)).encode("utf-16")
    (tmp_path / "a.txt").write_bytes(data)

    def diff(tool, **args):
        return diff_of(tool, {"filename": "a.txt", **args}, tmp_path)

    assert diff(tool(edit_file, name="修改"), old="第8行", new="八") == (
        "--- a.txt\n+++ a.txt\n@@ -5,5 +5,5 @@\n 第5行\n 第6行\n 第7行\n-第8行\n+八\n 第9行"
    )
    assert diff(append_to_file, content="完").endswith(" 第9行\n+完\n\\ No newline at end of file")
    assert diff(write_to_file, content="完\n").endswith("-第9行\n+完")
    assert diff(write_to_file, filename="b.txt", content="x\n") == (
        "--- /dev/null\n+++ b.txt\n@@ -0,0 +1,1 @@\n+x"
    )
    assert diff(read_file, content="x") is None
    assert diff(write_to_file, content=None) is None
    assert (tmp_path / "a.txt").read_bytes() == data


def test_applying_a_diff_gives_the_new_text(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        old = rng.choices("abc", k=rng.randrange(30))
        new = [each for line in old for each in rng.choice([[line]] * 9 + [[], [line, "a"]])]
        (tmp_path / "a.txt").write_text("".join(f"{line}\n" for line in old))
        args = {"filename": "a.txt", "content": "".join(f"{line}\n" for line in new)}
        patched = list(old)
        for line in diff_of(write_to_file, args, tmp_path).splitlines()[2:]:
            if line.startswith("@@"):
                position = max(int(re.search(r"\+(\d+)", line)[1]) - 1, 0)
            elif line.startswith("-"):
                assert patched.pop(position) == line[1:]
            elif line.startswith("+"):
                patched.insert(position, line[1:])
            if line[0] in "+ ":
                position += 1
        assert patched == new


def test_a_long_diff_is_cut_and_counts_what_it_leaves_out(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"old {n}\n" for n in range(50_000)))
    diff = diff_of(write_to_file, {"filename": "a.txt", "content": "new\n"}, tmp_path)
    *_, note, added = diff.splitlines()
    assert len(diff) < 20_000
    assert added == "+new"
    assert diff.count("\n-old") + int(note.split()[-1]) == 50_000


def test_a_change_far_into_a_long_line_is_shown(tmp_path):
    (tmp_path / "a.txt").write_text("x" * 50_000 + "tea" + "y" * 50_000)
    diff = diff_of(edit_file, {"filename": "a.txt", "old": "tea", "new": "milk"}, tmp_path)
    assert "xteay" in diff
    assert "xmilky" in diff
    assert "not shown: 98003" in diff
