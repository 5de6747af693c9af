"""`Batch`: what to answer and where to put it."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from react_agent.agent import Agent
from react_agent.batch.local import LocalExecutor
from react_agent.batch.outcome import RowExecutor, Summary
from react_agent.batch.output import OutputFile
from react_agent.batch.progress import ProgressFile
from react_agent.batch.reading.input_file import InputFile
from react_agent.batch.scheduler import RowScheduler
from react_agent.batch.writers import MAX_SHEET_ROWS
from react_agent.drivers.background import BackgroundTask
from react_agent.drivers.host import Host
from react_agent.drivers.throttle import Pace
from react_agent.errors import RunBusyError, UsageError, expect
from react_agent.run.codec import dumps
from react_agent.store.database import RunLock
from react_agent.support.home import refuse_address
from react_agent.support.threads import off_loop
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import Schema


@runtime_checkable
class Workers(Protocol):
    """Somewhere else that can answer rows: a `react_agent.temporal.Cluster`."""

    def executor(self, approve: bool | None, schema: Schema | None) -> RowExecutor: ...


class Batch:
    """A file of questions, and the file for their answers. Running it again does only what is left.

    Args:
        source: Plain text, CSV, TSV, JSON Lines or xlsx.
        output: Its name ends in .jsonl, .csv or .xlsx. Progress is kept in a folder beside it.
        column: The column of questions. By default the one called question, query or 问题.
        sheet: The sheet of a workbook, where more than one could be meant.
        encoding: That of a text file, where it is not UTF-8, UTF-16, GBK or Windows-1252.
        output_schema: The JSON Schema of each answer. Each of its top-level fields becomes a column.
        concurrency: How many rows are answered at once.
        rpm: The most requests to send in a minute.
        tpm: The most tokens to spend in a minute.
        approve: One verdict for every call that needs approval. By default the agent decides.
        grace: Seconds for which running tool calls may finish, once the batch is interrupted or cancelled.
        overwrite: Replace the output even if it holds something that this batch would not put back.
        restart: Forget the answers so far, and ask every row again.
        on_progress: Called with the summary so far, at the start and after each row.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        output: str | os.PathLike[str],
        *,
        column: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        output_schema: Mapping[str, Any] | None = None,
        concurrency: int = 8,
        rpm: float | None = None,
        tpm: float | None = None,
        approve: bool | None = None,
        grace: float = 20,
        overwrite: bool = False,
        restart: bool = False,
        on_progress: Callable[[Summary], object] | None = None,
    ) -> None:
        for name, path in {"source": source, "output": output}.items():
            expect(isinstance(path, str | os.PathLike), name, "a file's path", path)
            refuse_address(f"A batch's {name}", path)
        for name, text in {"column": column, "sheet": sheet, "encoding": encoding}.items():
            expect(
                text is None or (isinstance(text, str) and bool(text.strip())), name, "a name", text
            )
        for name, flag in {"approve": approve, "overwrite": overwrite, "restart": restart}.items():
            expect(isinstance(flag, bool | None), name, "True or False", flag)
        expect(
            on_progress is None or callable(on_progress), "on_progress", "a function", on_progress
        )
        expect(
            isinstance(output_schema, Mapping | None),
            "output_schema",
            "a JSON Schema",
            output_schema,
        )
        self._pace = Pace(concurrency, rpm, tpm, grace)
        self._schema = None if output_schema is None else Output(output_schema).schema
        self._source = InputFile(Path(source).expanduser().absolute(), column, sheet, encoding)
        self._output = OutputFile(Path(output).expanduser())
        self._approve, self._overwrite, self._restart = approve, overwrite, restart
        self._report = on_progress or (lambda summary: None)
        self._more_setup: dict[str, str] = {}  # The command adds what only it knows of the agent.

        # These are checked again later, but should show before a model is loaded.
        next(iter(self._source))
        if self._output.path.exists() and self._output.path.samefile(self._source.path):
            raise UsageError("The output would replace the input. Choose another name for it.")
        if not overwrite and not self._output.folder.exists():
            self._output.check(())

    def run(self, on: Agent | Workers) -> Summary:
        """Answer the rows with an agent, or on a cluster's workers, and write the output."""
        executor = self._executor(on)
        with self._open(executor) as scheduler:
            background = BackgroundTask(scheduler.run(executor))
            try:
                return background.result()
            finally:
                try:
                    background.cancel(seconds=self._pace.grace + 10)
                finally:  # a second interrupt ends the grace period
                    if task := scheduler.task:
                        task.get_loop().call_soon_threadsafe(task.cancel)
                    background.cancel()

    async def arun(self, on: Agent | Workers) -> Summary:
        """The async form of `run`."""
        executor = self._executor(on)
        opened = contextlib.ExitStack()
        try:
            scheduler: RowScheduler = await off_loop(opened.enter_context, self._open(executor))
            return await scheduler.run(executor)
        finally:
            await off_loop(opened.close)

    def _executor(self, on: Agent | Workers) -> RowExecutor:
        throttle = self._pace.throttle()
        if isinstance(on, Agent):
            return LocalExecutor(
                on,
                Host(throttle=throttle),
                self._approve,
                self._schema,
                self._output.spare_journal,
                self._pace.grace,
            )
        expect(isinstance(on, Workers), "What a batch runs on", "an Agent or a Cluster", on)
        if throttle:
            raise UsageError(
                "On a cluster the workers make the requests, so give rpm and tpm to them."
            )
        return on.executor(self._approve, self._schema)

    @contextlib.contextmanager
    def _open(self, executor: RowExecutor) -> Iterator[RowScheduler]:
        """Lock the batch and load its rows. The output is written on leaving, however the block ends."""
        output = self._output
        is_new, path = not output.folder.exists(), output.folder / "rows.db"
        try:
            lock = RunLock(path, "batch")
        except RunBusyError:
            raise RunBusyError(
                f"Another batch is writing {output.path}. Wait for it, or stop it."
            ) from None
        except OSError as error:
            message = f"Cannot make {output.folder}: {error.strerror}. Choose another output."
            raise UsageError(message) from None
        with contextlib.ExitStack() as opened:
            opened.callback(lock.release, delete_file=False)
            opened.callback((progress := ProgressFile(path)).close)
            try:
                self._load(progress, executor)
            except BaseException:
                if is_new:
                    progress.close()
                    shutil.rmtree(output.folder, ignore_errors=True)
                raise
            try:
                yield RowScheduler(progress, output, self._report, self._pace.concurrency)
            finally:
                output.write(progress)
                if (summary := progress.summary()).done == summary.rows:
                    progress.set_metadata(finished=True)
                    shutil.rmtree(output.spare_journal.parent, ignore_errors=True)

    def _load(self, progress: ProgressFile, executor: RowExecutor) -> None:
        """Check that the batch may go on from its last attempt, and load the rows."""
        output, overwrite, restart = self._output, self._overwrite, self._restart
        before = progress.metadata()
        written = before.get("written", ())
        existing = output.fingerprint() if overwrite else output.check(written)
        # Deleting the output of a finished batch asks for a new one.
        afresh = restart or not before.get("digest") or (before["finished"] and not existing)
        # Unfinished runs have their schema too, so this holds even before the first answer.
        if not afresh and dumps(schema := before.get("schema")) != dumps(self._schema):
            begun = (
                "no output schema"
                if schema is None
                else f"another output schema ({dumps(schema):.200})"
            )
            raise UsageError(
                f"The batch for {output.path} was begun with {begun}. "
                "Go on as it was begun, choose another output, or pass --restart to ask every row again."
            )
        setup = executor.setup | self._more_setup
        if not afresh and progress.summary().earlier:
            differing = {
                key: old for key, old in before["setup"].items() if setup.get(key, "") != old
            }
            if changed := [f"{key}: {old or 'none':.80}" for key, old in differing.items()]:
                raise UsageError(
                    f"The answers in {output.path} were made with other settings ({'; '.join(changed)}). "
                    "Use those to go on, choose another output, or pass --restart to ask every row again."
                )
        if existing and (restart or existing not in written):
            output.keep_a_copy()
        # On a cluster the same file gets the same run ids, whoever submits it, until they ask for new ones.
        needs_new_ids = restart or (afresh and not executor.scope)
        progress.load(
            self._source,
            afresh=afresh,
            may_drop=overwrite,
            salt=os.urandom(16).hex() if needs_new_ids else before.get("salt", ""),
            scope=executor.scope,
            setup=setup,
            schema=self._schema,
            places=sorted({executor.records_location, *([] if afresh else before["places"])}),
            written=[existing],
            finished=False,
        )
        if output.path.suffix.lower() == ".xlsx" and progress.summary().rows > MAX_SHEET_ROWS:
            raise UsageError(
                f"A sheet holds only {MAX_SHEET_ROWS:,} rows. Write .csv or .jsonl instead."
            )
