"""`Batch`: what to answer and where to put it, and whether it may go on from an earlier attempt."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from react_agent.agent import Agent, expect
from react_agent.batch.local import Local
from react_agent.batch.outcome import Answerer, Summary
from react_agent.batch.output import Output
from react_agent.batch.progress import Progress
from react_agent.batch.reading import read_rows
from react_agent.batch.work import Work
from react_agent.batch.writers import MAX_SHEET_ROWS, workbook
from react_agent.drivers.background import BackgroundTask
from react_agent.drivers.throttle import throttle_for
from react_agent.errors import RunBusyError, UsageError
from react_agent.store.lock import RunLock
from react_agent.threads import off_loop

if TYPE_CHECKING:
    from react_agent.temporal import Cluster


class Batch:
    """A file of questions, and the file for their answers. Running it again does only what is left.

    Args:
        source: Plain text, CSV, TSV, JSON Lines or xlsx.
        output: Its name ends in .jsonl, .csv or .xlsx. Progress is kept in a folder beside it.
        column: The column of questions. By default the one called question, query or 问题.
        sheet: The sheet of a workbook, where more than one could be meant.
        concurrency: How many rows are answered at once.
        rpm: The most requests to send in a minute.
        tpm: The most tokens to spend in a minute.
        approve: One verdict for every call that needs approval. By default the agent decides.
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
        concurrency: int = 8,
        rpm: float | None = None,
        tpm: float | None = None,
        approve: bool | None = None,
        overwrite: bool = False,
        restart: bool = False,
        on_progress: Callable[[Summary], object] | None = None,
    ) -> None:
        for name, path in {"source": source, "output": output}.items():
            expect(isinstance(path, str | os.PathLike), name, "a file's path", path)
        for name, text in {"column": column, "sheet": sheet}.items():
            expect(text is None or (isinstance(text, str) and bool(text.strip())), name, "a name", text)
        expect(
            type(concurrency) is int and concurrency > 0, "concurrency", "a whole number above 0", concurrency
        )
        expect(isinstance(approve, bool | None), "approve", "True or False", approve)
        expect(on_progress is None or callable(on_progress), "on_progress", "a function", on_progress)
        throttle_for(rpm, tpm)
        self._source, self._column, self._sheet = Path(source).expanduser().absolute(), column, sheet
        self._output = Output(Path(output).expanduser())
        self._concurrency, self._rpm, self._tpm, self._approve = concurrency, rpm, tpm, approve
        self._overwrite, self._restart = overwrite, restart
        self._report = on_progress or (lambda summary: None)

        # These are checked again later, but should show before a model is loaded.
        next(read_rows(self._source, column, sheet))
        if self._output.path.exists() and self._output.path.samefile(self._source):
            raise UsageError("The output would replace the input. Choose another name for it.")
        if not overwrite and not self._output.folder.exists():
            self._output.check(())

    def run(self, on: "Agent | Cluster") -> Summary:
        """Answer the rows with an agent, or on a cluster's workers, and write the output."""
        answerer = self._answerer(on)
        with self._opened(answerer) as work:
            task = BackgroundTask(work.run(answerer, self._concurrency))
            try:
                return task.result()
            finally:
                task.cancel()

    async def arun(self, on: "Agent | Cluster") -> Summary:
        """The async form of `run`."""
        answerer = self._answerer(on)
        opened = contextlib.ExitStack()
        try:
            work: Work = await off_loop(opened.enter_context, self._opened(answerer))
            return await work.run(answerer, self._concurrency)
        finally:
            await off_loop(opened.close)

    def _answerer(self, on: "Agent | Cluster") -> Answerer:
        throttle = throttle_for(self._rpm, self._tpm)
        if isinstance(on, Agent):
            approve = on._config.approve if self._approve is None else self._approve
            config = replace(on._config, throttle=throttle, approve=approve)
            return Local(config, self._output.folder / "runs" / "runs.db")
        expect(hasattr(on, "_answerer"), "What a batch runs on", "an Agent or a Cluster", on)
        if throttle:
            raise UsageError("On a cluster the workers make the requests, so give rpm and tpm to them.")
        return on._answerer(self._approve)

    @contextlib.contextmanager
    def _opened(self, answerer: Answerer) -> Iterator[Work]:
        output = self._output
        is_new = not output.folder.exists()
        with self._locked(), contextlib.closing(Progress(output.folder / "rows.db")) as progress:
            try:
                self._load(progress, answerer)
            except BaseException:
                if is_new:
                    progress.close()
                    shutil.rmtree(output.folder, ignore_errors=True)
                raise
            try:
                yield Work(progress, output, self._report)
            finally:
                output.write(progress)
                ended = progress.ended()
                if ended.done == ended.rows:
                    progress.note(finished=True)
                    shutil.rmtree(output.folder / "runs", ignore_errors=True)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        output = self._output
        try:
            lock = RunLock(output.folder / "rows.db", "batch")
        except RunBusyError:
            raise RunBusyError(f"Another batch is writing {output.path}. Wait for it, or stop it.") from None
        except OSError as error:
            raise UsageError(
                f"Cannot make {output.folder}: {error.strerror}. Choose another output."
            ) from None
        try:
            yield
        finally:
            lock.release(for_good=False)

    def _load(self, progress: Progress, answerer: Answerer) -> None:
        if not self._overwrite:
            self._output.check(progress.fact("written") or ())
        there = self._output.fingerprint()
        restart = self._restart or self._setup_changed(progress, answerer.setup)
        # To delete the output of a finished batch is to ask for a new one.
        afresh = restart or not progress.fact("seed") or (progress.fact("finished") and not there)

        def seed(digest: str) -> str:
            return digest if answerer.scope and not restart else os.urandom(16).hex()

        progress.load(
            read_rows(self._source, self._column, self._sheet),
            may_drop=self._overwrite,
            seed=seed if afresh else None,
            scope=answerer.scope,
            setup=answerer.setup,
            written=[there],
            finished=False,
        )
        if self._output.writer is workbook and progress.ended().rows > MAX_SHEET_ROWS:
            raise UsageError(f"A sheet holds only {MAX_SHEET_ROWS:,} rows. Write .csv or .jsonl instead.")

    def _setup_changed(self, progress: Progress, setup: dict[str, str]) -> bool:
        """Whether the answers so far came from another agent. To go on would mix the two."""
        before = progress.fact("setup")
        if before == setup or not progress.ended().done:
            return False
        if self._overwrite or (progress.fact("finished") and not self._output.fingerprint()):
            return True
        was = "; ".join(
            f"{name}: {value or 'none':.80}" for name, value in before.items() if setup.get(name) != value
        )
        raise UsageError(
            f"The answers in {self._output.path} were made with other settings ({was}). Use those to go on, "
            "choose another output, or pass --restart to ask every row again."
        )
