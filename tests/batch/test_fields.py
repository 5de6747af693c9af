"""With an output schema, each field of the answers is a column."""

import json
import shutil

import pytest

from react_agent import Agent
from react_agent.batch import Batch
from react_agent.errors import QuotaError, UsageError
from react_agent.testing import FakeModel
from tests.helpers.batches import asked, column, questions, rows_in
from tests.helpers.common import DATA, answer

TEXT = {"type": "string"}
SCHEMA = {"type": "object", "properties": {"name": TEXT, "status": TEXT, "tags": {"type": "array"}}}
VALUE = {"name": "=1+1", "status": "open", "tags": ["a", "乙"]}


def extract(messages):
    return answer("No idea." if asked(messages).startswith("bad") else json.dumps(VALUE))


def run(
    out, model=extract, schema=SCHEMA, lines=("question,Name", "good,Ada", "bad,Bob"), **options
):
    source = questions(out.parent, *lines, name="in.csv")
    return Batch(source, out, output_schema=schema, concurrency=1, **options).run(
        Agent(FakeModel(model))
    )


@pytest.mark.parametrize(
    ("suffix", "name", "tags"),
    [
        ("jsonl", "=1+1", ["a", "乙"]),
        ("csv", "'=1+1", '["a", "乙"]'),
        ("xlsx", "=1+1", '["a", "乙"]'),
    ],
)
def test_fields_are_columns_and_displace_nothing(tmp_path, suffix, name, tags):
    run(out := tmp_path / f"out.{suffix}")
    good, bad = rows_in(out)
    columns = ["question", "input_Name", "name", "output_status", "tags", "answer", "status"]
    assert list(good)[:7] == list(bad)[:7] == columns
    assert list(good.values())[:5] == ["good", "Ada", name, "open", tags]
    assert (good["status"], json.loads(good["answer"])) == ("answered", VALUE)
    assert bad["status"] == "gave_up" and not any(bad[each] for each in columns[2:6])


@pytest.mark.parametrize(
    ("schema", "value", "fields"),
    [
        ({"type": "array"}, [{"a": 1}], {}),
        (
            {"$ref": "#/$defs/it", "$defs": {"it": {"properties": {"a": TEXT}}}},
            {"a": "x"},
            {"a": "x"},
        ),
        (
            {"anyOf": [{"type": "object", "properties": {"a": TEXT}}, {"type": "null"}]},
            None,
            {"a": None},
        ),
        (
            {"properties": {"reason": TEXT, "output_reason": TEXT}},
            {"reason": "x", "output_reason": "y"},
            {"output_output_reason": "x", "output_reason": "y"},
        ),
    ],
)
def test_other_shapes(tmp_path, schema, value, fields):
    run(out := tmp_path / "out.jsonl", [answer(json.dumps(value))], schema, ["question", "good"])
    [row] = rows_in(out)
    assert dict(list(row.items())[1:-7]) == fields and json.loads(row["answer"]) == value


@pytest.mark.parametrize("answered", [0, 1])
def test_a_stopped_batch_goes_on_only_with_its_own_schema(tmp_path, answered):
    out, lines = tmp_path / "out.csv", ["question", "one", "two"]
    with pytest.raises(QuotaError):
        run(out, [*[answer('{"name": "kept"}')] * answered, QuotaError("Unpaid.")], lines=lines)
    for other in (None, {"properties": {"tags": {}}}):
        with pytest.raises(UsageError, match=r"another output schema.*--restart"):
            run(out, schema=other, lines=lines)
    assert run(out, lines=lines).earlier == answered
    assert column(out, "name") == ["kept" if answered else "'=1+1", "'=1+1"]
    run(out, schema={"properties": {"tags": {}}}, lines=lines, restart=True)
    assert list(rows_in(out)[0])[:3] == ["question", "tags", "answer"]


def test_progress_from_the_first_format_has_no_schema(tmp_path):
    (tmp_path / "out.csv.progress").mkdir()
    shutil.copy(DATA / "progress-1.db", tmp_path / "out.csv.progress" / "rows.db")
    with pytest.raises(UsageError, match="begun with no output schema"):
        run(tmp_path / "out.csv", lines=["question", "一", "two", "一"])


def test_a_path_is_not_a_schema(tmp_path):
    with pytest.raises(UsageError, match="output_schema must be a JSON Schema"):
        run(tmp_path / "out.csv", schema="schema.json")
