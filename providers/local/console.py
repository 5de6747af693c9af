"""What the user sees while a model is fetched. It all goes to stderr."""

import sys
from typing import Any, TextIO

from react_agent.support.language import localized


def printable(text: str) -> str:
    """Hubs and model files supply parts of our messages, and must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def readable(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def notice(text: str, end: str = "\n") -> None:
    if sys.stderr:
        print(printable(localized(text)), end=end, file=sys.stderr, flush=True)


def agrees(question: str) -> bool:
    """Ask on a terminal. With nobody there to ask, the answer is yes."""
    if not (_is_terminal(sys.stdin) and _is_terminal(sys.stderr)):
        return True
    notice(f"{localized(question)} [Y/n] ", end="")
    line = sys.stdin.readline()
    return bool(line) and line.strip().lower() in ("", "y", "yes", "是", "好")


def progress(label: str, total: int, done: int = 0) -> Any:
    """A bar of bytes, which shows only on a terminal."""
    from tqdm import tqdm

    hidden = not _is_terminal(sys.stderr)
    return tqdm(
        desc=printable(label), total=total, initial=done, unit="B", unit_scale=True, disable=hidden
    )


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()
