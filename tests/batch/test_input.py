"""Files of questions, as people, Windows and spreadsheets save them."""

import cProfile
import csv
import datetime
import io
import json
import pstats
import re
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent import Agent
from react_agent.batch import Batch
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.batches import echo, rows_in

QUESTIONS = ["What is 1,000 + 2?", "北京的天气，怎么样？", 'Say "hi"; then go']
TABLE = [["id", "question"], *([str(number), text] for number, text in enumerate(QUESTIONS, 1))]
ENCODINGS = ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.fixture
def read(tmp_path):
    """The rows that a file gives. Each answer repeats the question that the model saw."""

    def read(name, content, **options):
        path = tmp_path / name
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        Batch(path, tmp_path / "out.jsonl", overwrite=True, **options).run(Agent(FakeModel(echo)))
        return rows_in(tmp_path / "out.jsonl")

    return read


def asked(rows):
    return [row["answer"] and row["answer"].removeprefix("re ") for row in rows]


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return made


def edited(made, pattern, replacement):
    """A workbook with its sheet's XML changed, as another program might have written it."""
    before, after = io.BytesIO(), io.BytesIO()
    made.save(before)
    with zipfile.ZipFile(before) as old, zipfile.ZipFile(after, "w") as new:
        for name in old.namelist():
            text, count = re.subn(pattern, replacement, old.read(name).decode())
            assert count or "sheet1" not in name
            new.writestr(name, text)
    return after.getvalue()


TEXTS = {
    "in.txt": "\n\n".join(QUESTIONS) + "\n  \n",
    "in.csv": delimited(TABLE),
    "semicolons.csv": delimited([["Survey", ""], ["", ""], *TABLE[:2], ["", ""], *TABLE[2:]], ";"),
    "in.tsv": delimited(TABLE, "\t"),
    "unicode-text.txt": delimited([["Survey"], *TABLE], "\t"),
    "in.jsonl": "".join(
        json.dumps({"问题": text}, ensure_ascii=False) + "\n\n" for text in QUESTIONS
    ),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_encodings_and_line_ends(read, name, encoding, ending):
    assert asked(read(name, TEXTS[name].replace("\n", ending).encode(encoding))) == QUESTIONS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "ID, QUESTION \n1, one two\n", ["one two"]),
        ("a.CSV", "sep=;\nid;Query\n1;a, b\n", ["a, b"]),
        ("a.csv", "编号，*问题：\n1，你好\n", ["你好"]),
        ("a.csv", "id|question\n1|a, b\n", ["a, b"]),
        ("a.csv", "Exported,2026-01-01\nid,question\n1,one two\n", ["one two"]),
        ("a.csv", "Question\n\nid,question\n1,one two\n", ["one two"]),
        ("a.csv", "Group,Details\nid,question\n1,one two\n", ["one two"]),
        ("a.csv", "question,\none,\n,\ntwo,\n", ["one", "two"]),
        ("a.csv", "question\nWhat is 1,000?\n\"a, b\"\nc; d\n", ["What is 1,000?", "a, b", "c; d"]),
        ("a.csv", "Is it 1?\nIs it 2?\nName 3, then 4\n",
         ["Is it 1?", "Is it 2?", "Name 3, then 4"]),
        ("a.csv", 'id,question\r\n1,"two\r\n\r\nlines"\r\n', ["two\n\nlines"]),
        ("a.csv", 'id,question\n1,"Hello" in French?\n2,next\n', ['"Hello" in French?', "next"]),
        ("a.csv", 'question , id\n"a, b" , 1\n', ["a, b"]),
        ("a.csv", "id,question\n1,one\n\ufeffid,question\n2,two\n\x1a", ["one", "two"]),
        ("a.csv", "```csv\nquestion,id\none,1\n```\n", ["one"]),
        ("a.csv", "id,question,note\n1,one\n2\n", ["one", None]),
        ("a.csv", "Query:,SELECT 1\nid,question\n1,What is a?\n", ["What is a?"]),
        ("a.csv", "问题：,2024年常见问题,\n序号,问题,备注\n1,怎么退款,无\n", ["怎么退款"]),
        ("a.csv", "question,type\nExplain tides,question\nIt broke,bug\n",
         ["Explain tides", "It broke"]),
        ("a.csv", "question\nQuery, sort\nWhy, Al?\nHi\nBye\n",
         ["Query, sort", "Why, Al?", "Hi", "Bye"]),
        ("a.csv", "id,question,lang\n1,one,en\nid,lang,question\n2,fr,deux\n", ["one", "deux"]),
        ("a.txt", "问题，怎么解决？\n你好，你是谁？\n", ["问题，怎么解决？", "你好，你是谁？"]),
        ("a.txt", "Query, then sort\nHello\n", ["Query, then sort", "Hello"]),
        ("a.txt", "My list\nid,question\n1,one\n", ["one"]),
        ("a.txt", '"Say ""hi"""\r\n"two\nlines"\r\n'.encode("utf-16"), ['Say "hi"', "two\nlines"]),
        ("a.txt", "População?\nE a instalação?".encode("cp1252"),
         ["População?", "E a instalação?"]),
        ("a.txt", "What’s the café’s Größe?".encode("cp1252"), ["What’s the café’s Größe?"]),
        ("a.txt", "python和java".encode("gbk"), ["python和java"]),
        ("a.xlsx", "id,question\n1,one\n", ["one"]),
        ("a.txt", "问题\n你好\n", ["你好"]),
        ("a.csv", "question\n问题\nWhy?\n", [None, "Why?"]),
        ("a.csv", "question,answer\nName our system,Sol\nWhy?,4\n", ["Name our system", "Why?"]),
        ("a.csv", "id,question\nann,Name a cat\n2,Name a dog\n", ["Name a cat", "Name a dog"]),
        ("a.csv", "question,note\n3-1,take it away\n12-4,do it again\n", ["3-1", "12-4"]),
        ("a.txt", "id,question\n1,one\n", ["one"]),
        ("a.txt", 'Hi\nDefine: a, question, b\n"Open\n', ["Hi", "Define: a, question, b", '"Open']),
        ("questions", "one\u2028still one\ntwo\n", ["one\u2028still one", "two"]),
        ("a.jsonl", '{"Question": "one"}\n{"query": 2}\n"three"\n{"id": 4}\n',
         ["one", "2", "three", None]),
        ("a.json", '[\n {"question": "one", "score": NaN},\n {"question": "two"}\n]',
         ["one", "two"]),
    ],
)  # fmt: skip
def test_layouts(read, name, content, expected):
    assert asked(read(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Report\nid;prompt\n1;hello\n2;bye\n",
         "are: id, prompt. Choose one with --column"),
        ("a.csv", "question,query\na,b\n",
         "question and query. The columns found are: question, query"),
        ("a.csv", "question,question\na,b\n", "columns found are: question, question_2"),
        ("a.csv", "text,type\nhello there,question\nit broke,complaint\n",
         "columns found are: text, type"),
        ("a.csv", "n,title,label\n1,How?,question\n2,Crash,good first issue\n",
         "found are: n, title, label"),
        ("a.csv", "id,描述,类型\n1,怎么退款,问题\n2,加功能,Bug反馈\n", "found are: id, 描述, 类型"),
        ("a.json", '{"question": {"0": "one"}}', 'orient="records"'),
        ("a.csv", "1,Is it one?\n2,Is it two?\n", "add a header row"),
        ("a.csv", "id,question\n1,What is 1,000?\n", "Line 2 has 3 cells, but the header has 2"),
        ("a.csv", 'id,question\n1,"one\n2,two\n3,three\n', "Line 2 opens a quote"),
        ("a.csv", "id,question\n", "no questions"),
        ("a.txt", "", "no questions"),
        ("a.txt", "一二三四五六七八九十\n".encode() + b"caf\xe9\n", "Line 2 is not valid utf-8"),
        ("a.txt", "one\ntwo\n".encode("utf-16")[:-1], "not valid utf-16-le"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x02", "not text"),
        ("a.jsonl", '{"question": "one"}\n{"question": "tw\n', "Line 2 is not whole JSON"),
        ("a.jsonl", '{"id": 1}\n{"text": "b"}\n', "columns found are: id, text"),
        ("a.jsonl", '{"question": ["a"]}\n', "question is not text"),
        ("a.jsonl", "7\n", "Line 1 is not an object"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .xlsx"),
        ("a.xlsx", b"PK\x03\x04cut short", "damaged"),
        ("a.docx", "one\n", "must end in .txt"),
    ],
)  # fmt: skip
def test_what_is_unclear_is_refused_and_nothing_is_left_behind(
    read, tmp_path, name, content, message
):
    with pytest.raises(UsageError, match=re.escape(message)):
        read(name, content)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def table_as(name, rows):
    if name.endswith(".jsonl"):
        return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])
    return book(Data=rows) if name.endswith(".xlsx") else delimited(rows)


EVERY_TABLE = pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])


@EVERY_TABLE
@pytest.mark.parametrize(
    "rows",
    [
        [["Question", "Question Text", "Points"], [1, "What is 2+2?", 5]],
        [["Question", "Text"], ["Q1", "Name a colour"], ["Q2", "Why?"]],
        [["question", "asked"], ["1(a)", "Explain the tides"], ["MATH-002", "Explain rain"]],
        [["Question", "question_body"], ["Addition", "Add two and two"]],
        [["Question", "Body"], ["Q 1a", "What is 2+2?"], ["Q 1b", "Name a cat"]],
        [["Question", "Prompt"], ["Intro", "Explain gravity to a child."]],
        [["问题", "问题内容"], ["第一题", "北京的天气"]],
    ],
)
def test_a_column_that_only_labels_the_questions_is_not_asked(read, name, rows):
    label, text = rows[0][:2]
    with pytest.raises(UsageError, match=f"could hold the questions: {label} and {text}"):
        read(name, table_as(name, rows))
    assert asked(read(name, table_as(name, rows), column=text)) == [row[1] for row in rows[1:]]


@EVERY_TABLE
@pytest.mark.parametrize(
    "rows",
    [
        [["question", "question_id"], ["Name a colour", "0d9c1f7e-55aa-4e0b-9c53-7a1f0c2b9e11"]],
        [["query", "query_type"], ["shoes", "navigational search"]],
        [["question", "answer"], ["2+2", "It is four, of course."]],
        [
            ["question", "answer"],
            ["Name the capital of France", "Paris"],
            ["Add 2 and 2", 4],
            ["And 3?", 7],
        ],
        [["问题", "问题类型"], ["怎么退款", "售后服务相关的咨询"]],
    ],
)
def test_a_column_that_is_plainly_right_is_asked(read, name, rows):
    assert asked(read(name, table_as(name, rows))) == [row[0] for row in rows[1:]]


@EVERY_TABLE
@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#NAME?", "#WERT!", "Err:502"])
def test_an_error_cell_is_reported_and_not_asked(read, name, error):
    rows = read(
        name, table_as(name, [["id", "question"], [1, "#python"], [2, error], [error, "Why?"]])
    )
    assert asked(rows) == ["#python", None, "Why?"] and rows[1]["status"] == "skipped"
    assert (
        rows[1]["reason"].startswith("Line 2" if name == "a.jsonl" else "Row 3")
        and error in rows[1]["reason"]
    )


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    "second",
    [
        ["编号", "问题", "分数"],
        ["", "Question text", ""],
        ["Nr", "Domanda", "Punti"],
        ["", "(free text)", "(pts)"],
        ["Unique number", "What the user wants to know.", "Its weight"],
    ],
)
def test_a_second_header_is_reported_and_not_asked(read, name, second):
    rows = read(
        name, table_as(name, [["id", "question", "points"], second, [1, "Why?", 5], [2, "How?", 3]])
    )
    assert asked(rows) == [None, "Why?", "How?"]
    assert rows[0]["reason"].startswith("Row 2 looks like a second header")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,question\n1,What is the\ncapital of France?\n2,Why?\n", [None, None, "Why?"]),
        (
            "id,question,n\n1,Read this.\nThen tell me\nWhat is it?,5\n2,Why?,3\n",
            [None, None, None, "Why?"],
        ),
        ("id,question\n1,Name one\nthen, name two\n2,Why?\n", [None, None, "Why?"]),
        ("name,question,n\nAl,Name the capital of\nFrance,5\nBo,Why?,3\n", [None, None, "Why?"]),
        ("question,n\nWhat is the capital of\nFrance?,5\nWhy?,3\n", [None, None, "Why?"]),
        ("问题,分数\n请问北京今天\n天气怎么样？,5\n你好吗？,3\n", [None, None, "你好吗？"]),
        ("id,question,note\n1,one\n2,two\n3,three,x\n", ["one", "two", "three"]),
        (
            "name,question,note\nal,explain tides\nbo,explain rain\n",
            ["explain tides", "explain rain"],
        ),
        ("question,note\nWhy?\nExplain tides\nHow?,hard\n", ["Why?", "Explain tides", "How?"]),
        ("id,question\n1,Why?\nTotal\n", ["Why?", None]),
    ],
)
def test_a_row_with_an_unquoted_line_break_is_reported_and_a_short_row_is_asked(
    read, content, expected
):
    rows = read("a.csv", content)
    assert asked(rows) == expected
    assert expected[0] or rows[0]["reason"].startswith(
        f"Lines 2 to {expected.count(None) + 1} look like one row"
    )


def test_a_skipped_row_is_asked_once_it_is_corrected(read):
    assert asked(read("a.csv", "question,n\nName the capital of\nFrance?,5\n")) == [None, None]
    assert asked(read("a.csv", "question,n\nName the capital of,1\nFrance?,5\n")) == [
        "Name the capital of",
        "France?",
    ]


def test_empty_formatted_cells_cost_no_work(read, tmp_path):
    def calls_to_open(made):
        made.save(saved := io.BytesIO())
        assert asked(read("a.xlsx", saved.getvalue())) == QUESTIONS
        with cProfile.Profile() as profile:
            Batch(tmp_path / "a.xlsx", tmp_path / "other.csv")
        return pstats.Stats(profile).total_calls

    made = book(Data=TABLE)
    plain = calls_to_open(made)
    for place in [*(f"XFD{row}" for row in range(1, 21)), "A1048576"]:
        made["Data"][place].number_format = "0.00"
    # openpyxl itself resumes three generators for each missing row.
    assert calls_to_open(made) < 2 * plain + 3 * 1_048_576


@pytest.mark.parametrize(
    ("name", "start", "part", "message"),
    [
        ("a.txt", "one\n", "x", "Line 2 is over the limit of 20,000,000"),
        ("a.csv", "id,question\n1,", "x,", "Line 2 is over the limit of 20,000,000"),
        ("a.jsonl", '{"question": "', "中", "Line 1 is over the limit of 20,000,000"),
        ("a.csv", 'id,question\n1,"', "x" * 999 + "\n", "Close it within 20,000,000"),
        ("a.json", "[\n", f'"{"x" * 999}",\n', "A JSON array may have 20,000,000"),
    ],
    ids=["text", "csv", "json-lines", "open-quote", "json-array"],
)
def test_input_past_the_limit_is_refused(read, name, start, part, message):
    with pytest.raises(UsageError, match=message):
        read(name, start + part * (21_000_000 // len(part)))


def test_a_huge_cell_or_header_is_refused(read):
    with pytest.raises(UsageError, match="A cell is over the limit of 20,000,000"):
        read(
            "a.xlsx",
            edited(
                book(Data=[["question"], ["Why?"]]),
                "</sheetData>",
                "x" * 41_000_000 + "</sheetData>",
            ),
        )
    with pytest.raises(UsageError, match="limit of 16,384 columns"):
        read("a.csv", "question" + "," * 20_000 + "\nWhy?\n")


def test_a_column_can_be_named(read):
    assert asked(read("a.csv", "Title\nquestion,Prompt\na,b\n", column="prompt")) == ["b"]
    assert asked(read("a.csv", "question,question\na,b\n", column="question_2")) == ["b"]
    assert asked(read("a.txt", "Prompt\nc\n", column="prompt")) == ["c"]
    assert asked(read("a.jsonl", '{"question": "a", "Text": "d"}', column="text")) == ["d"]
    with pytest.raises(
        UsageError, match=r"No column is called 'text'\. The columns found are: id, question"
    ):
        read("a.csv", delimited(TABLE), column="text")


def test_a_guessed_encoding_is_shown_and_can_be_corrected(read, caplog):
    content = "問題\n今天天氣如何？\n".encode("big5")
    assert asked(read("a.csv", content, encoding="big5")) == ["今天天氣如何？"] and not caplog.text
    read("a.txt", "plain\n北京的天气\n".encode("gbk"))
    assert "Read as gb18030, as in: 北京的天气" in caplog.text
    with pytest.raises(UsageError, match="no encoding 'hex'"):
        read("a.csv", content, encoding="hex")


def test_an_encoding_shows_only_far_into_a_file(read):
    rows = read("a.csv", f"note,question\n{'x' * 200_000},one\n,北京的天气\n".encode("gbk"))
    assert asked(rows) == ["one", "北京的天气"]
    assert len(rows[0]["note"]) == 200_000


def test_every_column_is_kept(read):
    rows = read("a.csv", ",question,Answer,status,input_status,note,note,\n0,hi,gold,new,x,a,b,\n")
    kept = {"column_1": "0", "question": "hi", "input_Answer": "gold", "input_input_status": "new"}
    assert list(rows[0].items())[:8] == [
        *kept.items(), ("input_status", "x"), ("note", "a"), ("note_2", "b"), ("answer", "re hi")
    ]  # fmt: skip


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.text('ab中,;\t"\n |', min_size=1).map(lambda text: f"{text}?".strip()),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_whatever_a_spreadsheet_quotes_reads_back(tmp_path_factory, texts, delimiter, alone):
    folder = tmp_path_factory.mktemp("table")
    rows = [[text] if alone else [number, text] for number, text in enumerate(["question", *texts])]
    (folder / "in.csv").write_text(delimited(rows, delimiter), encoding="utf-8")
    Batch(folder / "in.csv", folder / "out.jsonl").run(
        Agent(FakeModel(lambda _: "Final Answer: ok"))
    )
    assert [row["question"] for row in rows_in(folder / "out.jsonl")] == texts


def test_a_workbook_with_notes_a_title_and_typed_cells(read):
    day = datetime.datetime(2026, 1, 2)
    rows = [
        ["Survey"],
        [],
        [None, "id", "问题", "day"],
        [None, 1, "a_x000D_\nb", day],
        [],
        [None, 2.5, 42],
    ]
    found = read("a.xlsx", book(Notes=[["Read me"]], Data=rows))
    assert asked(found) == ["a\nb", "42"]
    assert [(row["id"], row["day"]) for row in found] == [(1, "2026-01-02"), (2.5, None)]


def test_a_workbook_under_another_name_or_with_a_wrong_size(read):
    content = edited(book(Data=TABLE), '<dimension ref="[^"]*"', '<dimension ref="A1:A1"')
    assert asked(read("a.csv", content)) == QUESTIONS


def test_sheets(read):
    two = book(One=[["question"], ["a"]], Two=[["id", "query"], [1, "b"]])
    with pytest.raises(UsageError, match=re.escape("One (question); Two (id, query). Use --sheet")):
        read("a.xlsx", two)
    with pytest.raises(UsageError, match="Its sheets are: One, Two"):
        read("a.xlsx", two, sheet="Three")
    assert asked(read("a.xlsx", two, sheet="two")) == ["b"]
    two["Two"].sheet_state = "hidden"
    assert asked(read("a.xlsx", two)) == ["a"]


def test_a_formula_gives_its_saved_result(read):
    made = book(Data=[["city", "question"], ["Rome", "plain"], ["Oslo", '="Where is "&A3']])
    with pytest.raises(UsageError, match="formula with no saved result"):
        read("a.xlsx", made)
    saved = edited(made, r"><f>(.*?)</f><v ?/?>(</v>)?", r' t="str"><f>\1</f><v>Where is Oslo</v>')
    assert asked(read("a.xlsx", saved)) == ["plain", "Where is Oslo"]
