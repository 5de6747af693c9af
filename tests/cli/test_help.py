import inspect
import re
import shlex
from gettext import gettext as _
from itertools import takewhile

import click
import pytest
from rich.cells import cell_len

from react_agent import Limits
from react_agent.cli import entry
from react_agent.cli.examples import EXAMPLES
from react_agent.cli.group import with_command_first
from react_agent.cli.help import Option
from react_agent.server import create_app
from tests.cli.helpers import all_commands, english_in

COMMANDS = all_commands()
each_command = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture(params=["en", "zh"])
def either_language(request):
    if request.param == "zh":
        request.getfixturevalue("in_chinese")


def help_of(command, name):
    """What is printed in a terminal of 80 columns."""
    done = command(*name.split(), "--help")
    assert done.returncode == 0
    return done.stdout


def options_of(name):
    return [each for each in COMMANDS[name].params if isinstance(each, click.Option)]


def test_the_commands_are_listed_under_headings(command):
    text = help_of(command, "")
    listed = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", text)
    assert sorted(listed) == sorted(name for name in COMMANDS if name and " " not in name)
    assert "Serve other programs:\n  serve " in text


@each_command
def test_every_option_has_a_sentence_and_a_heading(command, name):
    text = help_of(command, name)
    for option in options_of(name):
        assert re.fullmatch(r"[A-Z].{9,}\.", option.help or ""), option.name
        assert isinstance(option, Option) or option.name == "version", option.name
        if len(options_of(name)) > 4:
            section = text.partition(f"\n{option.heading.value}:\n")[2].partition("\n\n")[0]
            assert re.search(rf"(?m)^  (-\w, )?{option.opts[-1]}\b", section), option.name


def test_the_defaults_that_are_shown_are_the_real_ones(command):
    server = inspect.signature(create_app).parameters
    text = " ".join(help_of(command, "serve").split())
    for flag, default in {
        "--max-steps": Limits().steps,
        "--max-seconds": Limits().seconds,
        "--tool-seconds": Limits().tool_seconds,
        "--max-runs": server["max_runs"].default,
        "--max-body": server["max_body"].default,
        "--port": 8000,
    }.items():
        assert int(re.search(rf"{flag} .*?Default: (\d+)\.", text)[1]) == default


@each_command
def test_help_fits_80_columns_and_ends_with_its_examples(command, name, either_language):
    lines = help_of(command, name).splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert not [line for line in lines if line != line.rstrip() or "\x1b" in line]
    assert not [line for line in lines if re.search(r"^\s*[，。、；：）]|（$", line)]
    assert 2 <= len(EXAMPLES[name]) <= 4
    assert lines[-1] == "  " + _(EXAMPLES[name][-1][1])


@each_command
def test_help_fits_60_columns_but_for_commands(name, either_language, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "60")
    assert entry.run([*name.split(), "--help"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if cell_len(line) > 60 and "react-agent " not in line] == []


@each_command
def test_help_is_all_chinese(command, name, in_chinese):
    text = help_of(command, name)
    assert english_in(text) == []
    terms = re.findall(r"(?m)^用法.*|^  -.*?(?=  |$)", text)
    assert set(re.findall(r"[A-Z]{2,}", " ".join(terms))) <= {"ID", "JSON"}


@each_command
def test_every_example_parses(name, either_language, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _purpose, line in EXAMPLES[name]:
        program, *words = takewhile(lambda word: word not in "<>|", shlex.split(_(line)))
        assert program == "react-agent"
        for word in words:  # what the example takes to be there
            if re.fullmatch(r"\w+\.[a-z]+", word):
                (tmp_path / word).touch()
        for folder in re.findall(r"--docs (\w+)", line):
            (tmp_path / folder).mkdir(exist_ok=True)
        words = with_command_first([word for word in words if word != "--help"])
        named = " ".join(words[:2]) if " ".join(words[:2]) in COMMANDS else words[0]
        assert named.startswith(name)
        if "--help" not in line:
            COMMANDS[named].make_context(named, words[len(named.split()) :])
