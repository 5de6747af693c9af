"""Whatever the command can print has Chinese. These tests find it by reading the source."""

import ast
import functools
import gettext
import re
import string
import typing

import click
from babel.messages.pofile import read_po

from react_agent.cli.examples import EXAMPLES
from react_agent.errors import install_advice
from react_agent.evals import attempts
from react_agent.run.records import Outcome, Reason
from react_agent.run.result import Status
from react_agent.support.language import DOMAIN, LOCALES
from tests.cli.helpers import all_commands
from tests.helpers.common import ROOT

CATALOGUE = gettext.translation(DOMAIN, LOCALES, ["zh"])
MODULES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for folder in ("react_agent", "providers", "prompts")
    for path in (ROOT / folder).rglob("*.py")
}
TRANSLATING = re.compile(r"_|phrase|say|to_say")
# The errors and the log lines of these folders reach the terminal. Others are for a programmer.
AT_THE_TERMINAL = re.compile(
    r"react_agent/(cli|batch|evals(?!/suite)|store|temporal|tools/(mcp|openapi))/"
    r"|prompts/|providers/(?!fake)"
)
SHOWING = re.compile(
    r"(?!Tool|Assertion|Application|Constructor)\w+Error|click\.BadParameter"
    r"|notice|print_note|print_result|_log\.(info|warning)|FileFormat|Wanted"
)
WORDS = re.compile(r"(?<![-\w])[A-Za-z]{2,}[,:]? [a-z]{2,}|\b[A-Z][a-z]+(:|\.$| \{)")


def calls(names, folders=re.compile("")):
    """Each call of such a function, with the file that it is in."""
    for path, module in MODULES.items():
        for node in ast.walk(module) if folders.match(path) else ():
            if isinstance(node, ast.Call) and node.args and names.fullmatch(ast.unparse(node.func)):
                yield path, node


def text_of(literal):
    parts = literal.values if isinstance(literal, ast.JoinedStr) else [literal]
    return "".join(str(each.value) if isinstance(each, ast.Constant) else "{}" for each in parts)


@functools.cache
def messages_in_source():
    found = [*calls(TRANSLATING), *calls(SHOWING, AT_THE_TERMINAL)]
    messages = {call.args[0].value for _, call in found if isinstance(call.args[0], ast.Constant)}
    for _, call in calls(re.compile("install_advice")):
        if all(isinstance(each, ast.Constant) for each in call.args):
            messages.add(install_advice(*(each.value for each in call.args)))
    return {each for each in messages if re.search("[A-Za-z]{2}", each)}


def messages_in_help():
    messages = {purpose for examples in EXAMPLES.values() for purpose, _line in examples}
    for command in all_commands().values():
        messages.update(command.paragraphs)
        messages.update(each.help for each in command.params if isinstance(each, click.Option))
    return messages


def names_of_outcomes():
    verdicts = {attempts.RIGHT, attempts.WRONG, attempts.UNWANTED, attempts.HELD}
    return {*map(str, Status), *map(str, Reason), *typing.get_args(Outcome), *verdicts}


def all_messages():
    return messages_in_source() | messages_in_help() | names_of_outcomes()


def test_every_message_has_chinese():
    messages = all_messages()
    assert len(messages) > 1000
    assert sorted(each for each in messages if CATALOGUE.gettext(each) == each) == []


def values_in(words):
    """Each value's number, with how it is formatted."""
    fields = [each for each in string.Formatter().parse(words) if each[1] is not None]
    return {
        (name or str(position), spec, conversion)
        for position, (_, name, spec, conversion) in enumerate(fields)
    }


def test_the_chinese_has_the_same_values():
    for english in messages_in_source():
        chinese = CATALOGUE.gettext(english)
        assert re.findall(r"%[.\d]*[sdf]\b", chinese) == re.findall(r"%[.\d]*[sdf]\b", english)
        if re.search(r"\{[!:}]", english):
            assert values_in(chinese) == values_in(english), english


def test_no_error_or_log_line_is_put_together_outside_the_catalogue():
    bare = [
        (path, text_of(call.args[0]))
        for path, call in calls(SHOWING, AT_THE_TERMINAL)
        if isinstance(call.args[0], ast.JoinedStr) and WORDS.search(text_of(call.args[0]))
    ]
    assert bare == []


def test_every_option_that_a_message_names_exists():
    real = {
        name
        for each in all_commands().values()
        for param in each.params
        for name in param.opts + param.secondary_opts
    }
    of_other_programs = {"--stdio"}  # in the example of an MCP server's arguments
    english = all_messages() | {line for each in EXAMPLES.values() for _purpose, line in each}
    text = "\n".join([*english, *map(CATALOGUE.gettext, english)])
    named = set(re.findall(r"(?<![a-z-])--[a-z][a-z-]*[a-z]", text))
    assert named - real - of_other_programs == {"--help"}


def bare_words(node):
    """The English under a node that neither goes through the catalogue nor is for a model."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Expr(ast.Constant()) | ast.Assert() | ast.keyword("help"):
            children = []
        case ast.Assign([ast.Name(name)]) if name.endswith(("_PROMPT", "_RESULT", "EXAMPLES")):
            children = []
        case ast.Compare(ast.Constant(), [ast.In() | ast.NotIn()]):  # a search in other text
            children = []
        case ast.Call(function, [_, *others]) if TRANSLATING.fullmatch(ast.unparse(function)):
            children = others
        case ast.Call(
            ast.Name("install_advice" | "AssertionError") | ast.Attribute(attr="compile")
        ):
            children = []
        case ast.Constant(str()) | ast.JoinedStr():
            text = re.sub(r"react-agent \w+|--model-option \w+", "", text_of(node))
            return [text] if WORDS.search(text) else []
    return [text for child in children for text in bare_words(child)]


def test_no_words_of_the_command_bypass_the_catalogue():
    found = {
        path: bare_words(module)
        for path, module in MODULES.items()
        # The MCP server's tool and its errors are read by the client's model.
        if path.startswith("react_agent/cli/") and not path.endswith("mcp_server.py")
    }
    assert {path: words for path, words in found.items() if words} == {}


def test_the_compiled_catalogue_is_up_to_date():
    with (LOCALES / "zh" / "LC_MESSAGES" / f"{DOMAIN}.po").open("rb") as file:
        written = {each.id: each.string for each in read_po(file) if each.id}
    for english, chinese in written.items():
        if isinstance(english, str):
            assert CATALOGUE.gettext(english) == chinese
        else:
            assert (CATALOGUE.ngettext(*english, 1), CATALOGUE.ngettext(*english, 2)) == chinese
