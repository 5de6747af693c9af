"""Reads a chat's messages. A backslash at the end of a line carries a message on to the next."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from react_agent.cli.exits import Terminated
from react_agent.support.files import decode

if TYPE_CHECKING:
    from prompt_toolkit.key_binding import KeyBindings

# White space must come before the backslash, since a Windows path may end in one.
_GOES_ON = re.compile(r"(?<!\S)\\\Z")


def read_piped() -> str | None:
    lines: list[str] = []
    while line := sys.stdin.buffer.readline():
        text = (decode(line) or "").rstrip("\r\n")
        if not _GOES_ON.search(text):
            return "\n".join([*lines, text])
        lines.append(text.removesuffix("\\").rstrip())
    return "\n".join(lines) or None


def line_editor(earlier: list[str], commands: Iterable[str]) -> Callable[[], str | None]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(
        history=InMemoryHistory(earlier),
        output=create_output(sys.stderr),
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
        key_bindings=_key_bindings(),
        multiline=True,
    )

    def read() -> str | None:
        try:
            return session.prompt("> ")
        except Terminated:
            raise
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    return read


def _key_bindings() -> "KeyBindings":
    from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

    keys = KeyBindings()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if _GOES_ON.search(buffer.document.text_before_cursor):
            buffer.delete_before_cursor()
            new_line(event)
        else:
            buffer.validate_and_handle()

    return keys
