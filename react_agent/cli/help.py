"""Click's commands and options, with a `--help` that has headings, examples and Chinese.

Help is written in English beside each command and option, and is translated as it is printed.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from gettext import gettext as _
from typing import Any, TypeVar

import click

from react_agent.support.columns import padded, width_of, wrapped
from react_agent.support.language import localized, phrase, sentences, to_say

Function = TypeVar("Function", bound=Callable[..., Any])

_PLACEHOLDER = re.compile(r"\b[A-Z][A-Z_]+\b")  # FILE or PATH_OR_URL, but not N
_FEW_OPTIONS = 5
_WIDEST_TERM = 26  # columns. The description of a wider option starts on the next line.


class Heading(Enum):
    """The headings of options, in the order in which they are shown."""

    QUESTION = to_say("Question")
    DECISION = to_say("Deciding on a waiting run")
    FILES = to_say("Input and output files")
    TASKS = to_say("Tasks and scoring")
    SERVER = to_say("HTTP server")
    PACE = to_say("Pace")
    MODEL = to_say("Model")
    TOOLS = to_say("Tools and approval")
    SERVICES = to_say("MCP and OpenAPI")
    PROMPT = to_say("Prompt")
    LIMITS = to_say("Limits")
    JOURNAL = to_say("Journal")
    TEMPORAL = to_say("Temporal cluster")
    OUTPUT = to_say("Output and logging")


class Option(click.Option):
    def __init__(self, *args: Any, heading: Heading, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.heading = heading


class _Argument(click.Argument):
    def make_metavar(self, ctx: click.Context) -> str:
        return _with_placeholders_translated(super().make_metavar(ctx))


def option(heading: Heading, *names: str, **settings: Any) -> Callable[[Function], Function]:
    """A `click.option` under a heading. `show_default` names a default that is filled in later."""
    return click.option(*names, cls=Option, heading=heading, **settings)


def argument(name: str, **settings: Any) -> Callable[[Function], Function]:
    return click.argument(name, cls=_Argument, **settings)


def option_group(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Make one decorator that adds all of these options, in this order."""

    def decorate(command: Function) -> Function:
        for each in reversed(options):
            command = each(command)
        return command

    return decorate


class Command(click.Command):
    """Its docstring's first paragraph is its line in the list of commands."""

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(each.split()) for each in (self.help or "").split("\n\n")]

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return list(map(_with_placeholders_translated, super().collect_usage_pieces(ctx)))

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = formatter.width
        widest = min(_WIDEST_TERM, width // 3)
        blocks = [[ctx.get_usage()]]
        blocks += [_indented(wrapped(_(each), width - 2)) for each in self.paragraphs]
        for tables in (self._command_tables(ctx), self._option_tables(ctx)):
            terms = [term for rows in tables.values() for term, _text in rows]
            fitting = [each for each in map(width_of, terms) if each <= widest]
            for heading, rows in tables.items():
                lines = _table(rows, max(fitting, default=widest), width - 2)
                blocks.append([_("{}:").format(_(heading)), *_indented(lines)])
        blocks.append([_("{}:").format(_("Examples")), *_indented(_examples(ctx, width - 2))])
        formatter.write("\n\n".join("\n".join(block) for block in blocks))

    def _command_tables(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        return {}

    def _option_tables(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        """A command with few options lists them all under one heading."""
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        if len(options) <= _FEW_OPTIONS:
            return {to_say("Options"): [_row(each, ctx) for each in options]}
        tables: dict[str, list[tuple[str, str]]] = {heading.value: [] for heading in Heading}
        for each in options:
            heading = each.heading if isinstance(each, Option) else Heading.OUTPUT
            tables[heading.value].append(_row(each, ctx))
        return {heading: rows for heading, rows in tables.items() if rows}


class Group(Command, click.Group):
    command_class = Command

    def sections(self) -> dict[str, Sequence[str]]:
        """The names of the subcommands under each heading."""
        return {to_say("Commands"): list(self.commands)}

    def _command_tables(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        def summary(name: str) -> str:
            command = self.get_command(ctx, name)
            assert isinstance(command, Command)
            return _(command.paragraphs[0])

        return {
            heading: [(name, summary(name)) for name in names]
            for heading, names in self.sections().items()
        }


def _row(option: click.Option, ctx: click.Context) -> tuple[str, str]:
    """An option's names with its placeholder, and what it does."""
    record = option.get_help_record(ctx)
    assert record, "no option is hidden"
    default = option.show_default or option.default
    has_default = not option.is_flag and isinstance(default, str | int | float)
    description = sentences(
        option.help or "",
        phrase("Repeatable.") if option.multiple else "",
        phrase("Required.") if option.required else "",
        phrase("Default: {}.", default) if has_default else "",
    )
    return _with_placeholders_translated(record[0]), localized(description)


def _with_placeholders_translated(text: str) -> str:
    return _PLACEHOLDER.sub(lambda found: _(found[0]), text)


def _table(rows: Iterable[tuple[str, str]], term_width: int, width: int) -> list[str]:
    margin = term_width + 2
    lines = []
    for term, text in rows:
        if width_of(term) > term_width:
            lines.append(term)
            term = ""
        first, *others = wrapped(text, width - margin)
        lines.append(padded(term, margin) + first)
        lines += [" " * margin + line for line in others]
    return lines


def _examples(ctx: click.Context, width: int) -> list[str]:
    """The purpose is a shell comment and the command is never wrapped, so both can be pasted."""
    from react_agent.cli.examples import EXAMPLES

    lines = []
    name = ctx.command_path.removeprefix(ctx.find_root().command_path).strip()
    for purpose, line in EXAMPLES[name]:
        lines += [f"# {each}" for each in wrapped(_(purpose), width - 2)]
        lines.append(_(line))
    return lines


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
