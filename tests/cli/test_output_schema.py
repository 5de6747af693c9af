import json

import pytest

from tests.helpers.batches import questions, rows_in
from tests.helpers.common import answer, last, using
from tests.helpers.model_server import Failure, ModelServer

SCHEMA = {"type": "object", "properties": {"城市": {"type": "string"}, "days": {"type": "integer"}}}
TYPED = "--output-schema", "trip.json"
FITS = answer("Here: {'城市': '北京', 'days': '3'}")


@pytest.fixture(autouse=True)
def file(command):
    path = command.folder / "trip.json"
    path.write_text(json.dumps(SCHEMA, ensure_ascii=False), "gbk")
    return path


def test_stdout_is_json_that_fits(command):
    with ModelServer([answer('{"days": "some"}'), FITS, FITS]) as server:
        done = command(*TYPED, "Plan", *using(server))
        whole = json.loads(command("Plan", *TYPED, "--json", *using(server)).stdout)
    assert json.loads(done.stdout) == whole["output"] == {"城市": "北京", "days": 3}
    assert "did not fit" in done.stderr and "城市" in last(server.requests[0])


def test_resume_needs_no_file(command, file):
    with ModelServer([Failure(400), FITS]) as server:
        assert command("Plan", *TYPED, *using(server)).returncode == 1
        file.unlink()
        assert json.loads(command("resume").stdout) == {"城市": "北京", "days": 3}


def test_a_batch_takes_it(command):
    questions(command.folder, "Plan")
    with ModelServer([FITS]) as server:
        assert command("batch", "in.txt", "-o", "out.csv", *TYPED, *using(server)).returncode == 0
    assert rows_in(command.folder / "out.csv")[0]["城市"] == "北京"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Cannot read trip.json"),
        ('{\n"type": “object”}', "line 2, column 9"),
        ('["city"]', "does not hold a JSON object"),
        ('{"city": "Beijing"}', "says nothing of its shape"),
        ('{"type": "json_schema", "json_schema": {}}', "type: 'json_schema'"),
        ('{"properties": {"city": {"type": "text"}}}', "properties.city.type: 'text'"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(command, file, text, cause):
    file.write_text(text) if text else file.unlink()
    with ModelServer([]) as server:
        done = command("Plan", *TYPED, *using(server))
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.mark.parametrize(
    ("reference", "status"), [("#/$defs/n", 0), ("#/$defs/m", 2), ("other.json", 2)]
)
def test_a_reference_must_lead_somewhere_in_the_file(command, reference, status):
    schema = {"properties": {"n": {"$ref": reference}}, "$defs": {"n": {"type": "integer"}}}
    (command.folder / "s.json").write_text(json.dumps(schema))
    with ModelServer([answer('{"n": 1}')]) as server:
        done = command("?", "--output-schema", "s.json", *using(server))
    assert done.returncode == status and (reference in done.stderr) == bool(status)
