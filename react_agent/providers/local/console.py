"""What the user sees while a model is fetched. It all goes to stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO


def printable(text: str) -> str:
    """Hubs and model files supply parts of our messages, and must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def readable(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def notice(text: str, end: str = "\n") -> None:
    if sys.stderr:
        print(printable(text), end=end, file=sys.stderr, flush=True)


def agrees(question: str) -> bool:
    """Ask on a terminal. With nobody there to ask, the answer is yes."""
    if not (_is_terminal(sys.stdin) and _is_terminal(sys.stderr)):
        return True
    notice(f"{question} [Y/n] ", end="")
    line = sys.stdin.readline()
    return bool(line) and line.strip().lower() in ("", "y", "yes", "是", "好")


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], object]]:
    """Show a bar on a terminal. Yields a function that takes the bytes done so far."""
    from tqdm import tqdm

    hidden = not _is_terminal(sys.stderr)
    with tqdm(desc=printable(label), total=total, unit="B", unit_scale=True, disable=hidden) as bar:
        yield lambda done: bar.update(done - bar.n)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()
