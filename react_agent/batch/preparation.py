"""Opening a batch's progress: checking that it may go on from the last attempt, and loading its rows."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator

from react_agent.batch.outcome import RowExecutor
from react_agent.batch.output import OutputFile
from react_agent.batch.progress import ProgressFile
from react_agent.batch.reading import Row
from react_agent.batch.writers import MAX_SHEET_ROWS
from react_agent.errors import RunBusyError, UsageError
from react_agent.run.codec import dumps
from react_agent.store.database import RunLock


@contextlib.contextmanager
def open_progress(
    rows: Iterable[Row], output: OutputFile, executor: RowExecutor, overwrite: bool, restart: bool
) -> Iterator[ProgressFile]:
    """Lock the batch and load its rows. The output is written on leaving, however the block ends."""
    is_new, path = not output.folder.exists(), output.folder / "rows.db"
    try:
        lock = RunLock(path, "batch")
    except RunBusyError:
        raise RunBusyError(f"Another batch is writing {output.path}. Wait for it, or stop it.") from None
    except OSError as error:
        raise UsageError(f"Cannot make {output.folder}: {error.strerror}. Choose another output.") from None
    with contextlib.ExitStack() as opened:
        opened.callback(lock.release, delete_file=False)
        opened.callback((progress := ProgressFile(path)).close)
        try:
            _load(progress, rows, output, executor, overwrite, restart)
        except BaseException:
            if is_new:
                progress.close()
                shutil.rmtree(output.folder, ignore_errors=True)
            raise
        try:
            yield progress
        finally:
            output.write(progress)
            if (summary := progress.summary()).done == summary.rows:
                progress.set_metadata(finished=True)
                shutil.rmtree(output.spare_journal.parent, ignore_errors=True)


def _load(
    progress: ProgressFile,
    rows: Iterable[Row],
    output: OutputFile,
    executor: RowExecutor,
    overwrite: bool,
    restart: bool,
) -> None:
    before = progress.metadata()
    written = before.get("written", ())
    existing = output.fingerprint() if overwrite else output.check(written)
    # Deleting the output of a finished batch asks for a new one.
    afresh = restart or not before.get("digest") or (before["finished"] and not existing)
    # Unfinished runs have their schema too, so this holds even before the first answer.
    if not afresh and dumps(schema := before.get("schema")) != dumps(executor.schema):
        begun = "no output schema" if schema is None else f"another output schema ({dumps(schema):.200})"
        raise UsageError(
            f"The batch for {output.path} was begun with {begun}. "
            "Go on as it was begun, choose another output, or pass --restart to ask every row again."
        )
    if not afresh and progress.summary().earlier:
        setup = before["setup"].items()
        if changed := [f"{key}: {old or 'none':.80}" for key, old in setup if executor.setup.get(key) != old]:
            raise UsageError(
                f"The answers in {output.path} were made with other settings ({'; '.join(changed)}). "
                "Use those to go on, choose another output, or pass --restart to ask every row again."
            )
    if existing and (restart or existing not in written):
        output.keep_a_copy()
    # On a cluster the same file gets the same run ids, whoever submits it, until they ask for new ones.
    needs_new_ids = restart or (afresh and not executor.scope)
    progress.load(
        rows,
        afresh=afresh,
        may_drop=overwrite,
        salt=os.urandom(16).hex() if needs_new_ids else before.get("salt", ""),
        scope=executor.scope,
        setup=executor.setup,
        schema=executor.schema,
        places=sorted({executor.records_location, *([] if afresh else before["places"])}),
        written=[existing],
        finished=False,
    )
    if output.path.suffix.lower() == ".xlsx" and progress.summary().rows > MAX_SHEET_ROWS:
        raise UsageError(f"A sheet holds only {MAX_SHEET_ROWS:,} rows. Write .csv or .jsonl instead.")
