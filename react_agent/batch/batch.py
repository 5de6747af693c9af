"""`Batch`: what to answer and where to put it."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Protocol, runtime_checkable

from annotated_types import Predicate

from react_agent.agent import Agent
from react_agent.batch.local import LocalExecutor
from react_agent.batch.outcome import RowExecutor, Summary
from react_agent.batch.output import OutputFile
from react_agent.batch.progress import ProgressFile
from react_agent.batch.reading.input_file import InputFile
from react_agent.batch.scheduler import RowScheduler
from react_agent.drivers.background import BackgroundTask
from react_agent.drivers.host import Host
from react_agent.drivers.throttle import Pace
from react_agent.errors import RunBusyError, UsageError
from react_agent.run.codec import dumps
from react_agent.store.database import RunLock
from react_agent.support.checking import Flag, Instance, Wanted, check, checks_arguments
from react_agent.support.home import refuse_address
from react_agent.support.language import phrase, system_reason
from react_agent.support.tables.writing import MAX_SHEET_ROWS
from react_agent.support.text import one_line
from react_agent.support.threads import off_loop
from react_agent.toolkit.output import Output
from react_agent.toolkit.schema import Schema

_File = Annotated[str | os.PathLike[str], Instance((str, os.PathLike)), Wanted("a file's path")]
_Name = Annotated[str, Predicate(str.strip), Wanted("a name")]
_Schema = Annotated[Mapping[str, Any], Instance(Mapping), Wanted("a JSON Schema")]
_Report = Annotated[Callable[[Summary], object], Wanted("a function")]


@runtime_checkable
class Workers(Protocol):
    """Somewhere else that can answer rows: a `react_agent.temporal.Cluster`."""

    def executor(self, approve: bool | None, schema: Schema | None) -> RowExecutor: ...


class Batch:
    """A file of questions, and the file for their answers. A second run does only what is left.

    Args:
        source: The file of questions: plain text, CSV, TSV, JSON, JSON Lines or a workbook.
        output: The file to write. Its name ends in .jsonl, .csv or .xlsx. Progress is kept in a
            folder beside it.
        column: The column of questions. By default, the one called question, query or 问题.
        sheet: The workbook's sheet, if more than one has such a column.
        encoding: The encoding of a text file that is not in UTF-8, UTF-16, GBK or Windows-1252.
        output_schema: The JSON Schema of each answer. Each top-level field becomes a column.
        concurrency: How many rows are answered at once.
        rpm: The most requests to send in a minute.
        tpm: The most tokens to use in a minute.
        approve: One verdict for every call that needs approval. By default, the agent's own
            `approve` decides. If it has none, the row is left waiting.
        grace: The seconds that running tool calls get to finish when the batch is stopped.
        overwrite: Whether to replace an output that holds something that this batch would drop.
        restart: Whether to forget the answers so far, and ask every row again.
        on_progress: A function that gets the `Summary` so far, at the start and after each row.

    Raises:
        UsageError: The source cannot be read, the output would replace another file, or an option
            cannot be used.
    """

    @checks_arguments(but=("concurrency", "rpm", "tpm", "grace"))  # `Pace` checks these.
    def __init__(
        self,
        source: _File,
        output: _File,
        *,
        column: _Name | None = None,
        sheet: _Name | None = None,
        encoding: _Name | None = None,
        output_schema: _Schema | None = None,
        concurrency: int = 8,
        rpm: float | None = None,
        tpm: float | None = None,
        approve: Flag | None = None,
        grace: float = 20,
        overwrite: Flag = False,
        restart: Flag = False,
        on_progress: _Report | None = None,
    ) -> None:
        refuse_address(phrase("A batch's source"), source)
        refuse_address(phrase("A batch's output"), output)
        self._pace = Pace(concurrency=concurrency, rpm=rpm, tpm=tpm, grace=grace)
        self._schema = None if output_schema is None else Output(output_schema).schema
        self._source = InputFile(
            Path(source).expanduser().absolute(), column=column, sheet=sheet, encoding=encoding
        )
        self._output = OutputFile(Path(output).expanduser())
        self._approve = approve
        self._overwrite = overwrite
        self._restart = restart
        self._report = on_progress or (lambda summary: None)
        self._more_setup: dict[str, str] = {}  # `add_setting` fills it.

        # These are checked again later, but should show before a model is loaded.
        next(iter(self._source))
        if self._output.path.exists() and self._output.path.samefile(self._source.path):
            raise UsageError("The output would replace the input. Choose another name for it.")
        if not overwrite and not self._output.folder.exists():
            self._output.check(())

    def run(self, on: Agent | Workers) -> Summary:
        """Answer the rows that are left, and write the output. A failed row does not stop the rest.

        Args:
            on: An `Agent`, or a `Cluster` whose workers answer the rows.

        Returns:
            The counts for the whole file.

        Raises:
            UsageError: The input is faulty, or the earlier answers were made with other settings.
            RunBusyError: Another batch is writing the same output.
            AgentError: A fault such as a bad key would fail every row. The output is still written.
        """
        executor = self._executor(on)
        with self._open(executor) as scheduler:
            background = BackgroundTask(scheduler.run(executor))
            try:
                return background.result()
            finally:
                try:
                    background.cancel(seconds=self._pace.grace + 10)
                finally:  # A second interrupt ends the grace period.
                    if scheduler.task:
                        scheduler.task.get_loop().call_soon_threadsafe(scheduler.task.cancel)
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
                host=Host(throttle=throttle),
                approve=self._approve,
                schema=self._schema,
                spare_journal=self._output.spare_journal,
                grace=self._pace.grace,
            )
        wanted = Annotated[Any, Instance(Workers), Wanted("an Agent or a Cluster")]
        check("What a batch runs on", on, wanted)
        if throttle:
            raise UsageError(
                "On a cluster the workers make the requests, so give rpm and tpm to them."
            )
        return on.executor(self._approve, self._schema)

    @contextlib.contextmanager
    def _open(self, executor: RowExecutor) -> Iterator[RowScheduler]:
        """Lock the batch and load its rows. However the block ends, the output is written."""
        output = self._output
        is_new = not output.folder.exists()
        path = output.folder / "rows.db"
        try:
            lock = RunLock(path, "batch")
        except RunBusyError:
            raise RunBusyError(
                phrase("Another batch is writing {}. Wait for it, or stop it.", output.path)
            ) from None
        except OSError as error:
            message = phrase(
                "Cannot make {}: {}. Choose another output.", output.folder, system_reason(error)
            )
            raise UsageError(message) from None
        with contextlib.ExitStack() as opened:
            opened.callback(lock.release, delete_file=False)
            progress = ProgressFile(path)
            opened.callback(progress.close)
            try:
                self._load(progress, executor)
            except BaseException:
                if is_new:
                    progress.close()
                    shutil.rmtree(output.folder, ignore_errors=True)
                raise
            try:
                yield RowScheduler(
                    progress, output, report=self._report, at_once=self._pace.concurrency
                )
            finally:
                output.write(progress)
                summary = progress.summary()
                if summary.done == summary.rows:
                    progress.set_metadata(finished=True)
                    shutil.rmtree(output.spare_journal.parent, ignore_errors=True)

    def _load(self, progress: ProgressFile, executor: RowExecutor) -> None:
        """Check that the batch may go on from its last attempt, and load the rows."""
        output = self._output
        before = progress.metadata()
        written = before.get("written", ())
        existing = output.fingerprint() if self._overwrite else output.check(written)
        # Deleting the output of a finished batch asks for a new one.
        was_deleted = before.get("finished") and not existing
        afresh = bool(self._restart or was_deleted or not before.get("digest"))
        setup = executor.setup | self._more_setup
        places = {executor.records_location}
        if not afresh:
            # Unfinished runs have their schema too, so it is checked even before the first answer.
            self._check_same_schema(before.get("schema"))
            if progress.summary().earlier:
                self._check_same_setup(before["setup"], setup)
            places.update(before["places"])
        if existing and (self._restart or existing not in written):
            output.keep_a_copy()
        # On a cluster a file gets the same run ids whoever submits it, until someone restarts it.
        needs_new_ids = self._restart or (afresh and not executor.scope)
        progress.load(
            self._source,
            afresh=afresh,
            may_drop=self._overwrite,
            salt=os.urandom(16).hex() if needs_new_ids else before.get("salt", ""),
            scope=executor.scope,
            setup=setup,
            schema=self._schema,
            places=sorted(places),
            written=[existing],
            finished=False,
        )
        if output.path.suffix.lower() == ".xlsx" and progress.summary().rows > MAX_SHEET_ROWS:
            raise UsageError(
                phrase(
                    "A sheet holds only {:,} rows. Write .csv or .jsonl instead.", MAX_SHEET_ROWS
                )
            )

    def _check_same_schema(self, before: Schema | None) -> None:
        if dumps(before) == dumps(self._schema):
            return
        begun = phrase("no output schema")
        if before is not None:
            begun = phrase("another output schema ({})", one_line(dumps(before)))
        raise UsageError(
            phrase(
                "The batch for {} was begun with {}. Go on as it was begun, choose another "
                "output, or pass --restart to ask every row again.",
                self._output.path,
                begun,
            )
        )

    def _check_same_setup(self, before: dict[str, str], now: dict[str, str]) -> None:
        changed = "; ".join(
            f"{name}: {one_line(old or 'none', 80)}"
            for name, old in before.items()
            if now.get(name, "") != old
        )
        if changed:
            raise UsageError(
                phrase(
                    "The answers in {} were made with other settings ({}). "
                    "Use those to go on, choose another output, or pass --restart to ask "
                    "every row again.",
                    self._output.path,
                    changed,
                )
            )


def add_setting(batch: Batch, name: str, value: str) -> None:
    """Name a setting that all the answers must share, and that only the command knows of."""
    batch._more_setup[name] = value
