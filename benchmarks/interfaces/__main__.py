"""Time features through Python, the command and HTTP, on a small input and a large one.

The model is a script on loopback, which answers at once. Each figure is one run by the clock, with
no cache on disk. Python's includes making the agent, with its imports done. The command's includes
starting each process. HTTP's is the first work of a `serve` that is already running, and the last
column has that server's start, in which it loads its tools and indexes its documents.
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path
from random import Random

from benchmarks.interfaces import ways
from benchmarks.interfaces.features import FEATURES, Feature
from benchmarks.interfaces.timing import Timing, timed
from tests.helpers.postgres import PostgresServer

_NOT_OFFERED = "not offered"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--seed", type=int, default=0, help="for the inputs")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    given = parser.parse_args()
    if unknown := [name for name in given.features if name not in FEATURES]:
        parser.error(f"There is no feature {unknown[0]}. Choose from {', '.join(FEATURES)}.")
    features = [FEATURES[name] for name in given.features or FEATURES]
    if any(each.on_postgres for each in features) and not shutil.which("initdb"):
        parser.error("Put PostgreSQL's programs on PATH, or name the other features.")

    _print_row("Feature", "Input", *ways.ALL, "Start of `serve`")
    _print_row("---", "---", *["--:"] * (len(ways.ALL) + 1))
    for feature in features:
        _print_feature(feature, feature.sizes[:1] if given.small else feature.sizes, given.seed)


def _print_feature(feature: Feature, sizes: tuple[int, ...], seed: int) -> None:
    database = PostgresServer(durable=True) if feature.on_postgres else contextlib.nullcontext()
    with database as postgres:
        if "Python" in feature.offered:  # This does the imports, on another input.
            _timings(feature, sizes[0], seed + 1, ["Python"], postgres)
        for size in sizes:
            timings = _timings(feature, size, seed, list(feature.offered), postgres)
            cells = [
                f"{timings[name].seconds:.2f} s" if name in timings else _NOT_OFFERED
                for name in ways.ALL
            ]
            start = f"{timings['HTTP'].start:.2f} s" if "HTTP" in timings else ""
            title = feature.title if size == sizes[0] else ""
            _print_row(title, f"{size:,} {feature.unit}", *cells, start)


def _timings(
    feature: Feature, size: int, seed: int, interfaces: list[str], postgres: PostgresServer | None
) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as inputs:
        job = feature.make(Path(inputs), Random(seed), size)
        return {
            name: timed(
                job, Path(inputs), feature.offered[name], postgres and postgres.new_database()
            )
            for name in interfaces
        }


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
