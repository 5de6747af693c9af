"""One attempt at a batch: whether it may go on from the last, and what it leaves for the next."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator

from react_agent.batch.outcome import Answerer
from react_agent.batch.output import Output
from react_agent.batch.progress import Progress
from react_agent.batch.reading import Row
from react_agent.batch.writers import MAX_SHEET_ROWS, workbook
from react_agent.errors import RunBusyError, UsageError
from react_agent.store.lock import RunLock


@contextlib.contextmanager
def attempt(
    rows: Iterable[Row], output: Output, answerer: Answerer, *, overwrite: bool, restart: bool
) -> Iterator[Progress]:
    """However it ends, the output is written."""
    is_new = not output.folder.exists()
    with _locked(output), contextlib.closing(Progress(output.folder / "rows.db")) as progress:
        try:
            _load(progress, rows, output, answerer, overwrite, restart)
        except BaseException:
            if is_new:
                progress.close()
                shutil.rmtree(output.folder, ignore_errors=True)
            raise
        try:
            yield progress
        finally:
            output.write(progress)
            if (ended := progress.ended()).done == ended.rows:
                progress.note(finished=True)
                shutil.rmtree(output.spare_journal.parent, ignore_errors=True)


@contextlib.contextmanager
def _locked(output: Output) -> Iterator[None]:
    try:
        lock = RunLock(output.folder / "rows.db", "batch")
    except RunBusyError:
        raise RunBusyError(f"Another batch is writing {output.path}. Wait for it, or stop it.") from None
    except OSError as error:
        raise UsageError(f"Cannot make {output.folder}: {error.strerror}. Choose another output.") from None
    try:
        yield
    finally:
        lock.release(delete_file=False)


def _load(
    progress: Progress,
    rows: Iterable[Row],
    output: Output,
    answerer: Answerer,
    overwrite: bool,
    restart: bool,
) -> None:
    ours = progress.fact("written") or ()
    there = output.fingerprint() if overwrite else output.check(ours)
    # To delete the output of a finished batch is to ask for a new one.
    afresh = restart or not progress.fact("digest") or bool(progress.fact("finished") and not there)
    if not afresh and progress.ended().earlier:
        _check_setup(progress.fact("setup"), answerer.setup, output)
    if there and (restart or there not in ours):
        output.keep_a_copy()
    # On a cluster the same file gets the same run ids, whoever submits it, until they ask for new ones.
    is_salted = restart or (afresh and not answerer.scope)
    progress.load(
        rows,
        afresh=afresh,
        may_drop=overwrite,
        salt=os.urandom(16).hex() if is_salted else progress.fact("salt") or "",
        scope=answerer.scope,
        setup=answerer.setup,
        places=sorted({answerer.place, *([] if afresh else progress.fact("places"))}),
        written=[there],
        finished=False,
    )
    if output.writer is workbook and progress.ended().rows > MAX_SHEET_ROWS:
        raise UsageError(f"A sheet holds only {MAX_SHEET_ROWS:,} rows. Write .csv or .jsonl instead.")


def _check_setup(before: dict[str, str], now: dict[str, str], output: Output) -> None:
    """To go on with another agent would mix its answers with the first one's."""
    if changed := [
        f"{name}: {value or 'none':.80}" for name, value in before.items() if now.get(name) != value
    ]:
        raise UsageError(
            f"The answers in {output.path} were made with other settings ({'; '.join(changed)}). Use those "
            "to go on, choose another output, or pass --restart to ask every row again."
        )
