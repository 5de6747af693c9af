"""`eval`."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import click

from react_agent.agent import Agent
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.options import agent_options, json_option
from react_agent.cli.terminal import as_json, one_line, print_note, print_result, stdout_to_stderr
from react_agent.errors import AgentError, UsageError
from react_agent.evals.attempts import RIGHT, Attempt, attempts, solve
from react_agent.evals.report import summarise, table
from react_agent.evals.tasks import SPLITS, Task, read_tasks, sample, suite
from react_agent.support.home import home


@click.command("eval")
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(SPLITS), help="Only this part of the built-in suite.")
@click.option("--only", metavar="NAME", multiple=True, help="Only tasks of this kind or language (en, zh).")
@click.option("--sample", "size", type=click.IntRange(1), metavar="N", help="A seeded sample of N tasks.")
@click.option("--seed", type=int, default=0, help="For the sample [0].")
@click.option("--restart", is_flag=True, help="Do not continue an evaluation that was stopped.")
@agent_options
@json_option
def evaluate(
    file: Path | None,
    split: str | None,
    only: tuple[str, ...],
    size: int | None,
    seed: int,
    restart: bool,
    json_output: bool,
    **given: Any,
) -> None:
    """Score a model, on the built-in suite or on a JSON Lines FILE of questions and answers.

    If it is stopped, the same command continues it.
    """
    if file and split:
        raise UsageError("--split is for the built-in suite. Leave it out, or leave out the file.")
    tasks = sample(_only(read_tasks(file) if file else suite([split] if split else SPLITS), only), size, seed)
    named = AgentOptions(**given)
    options = named.with_defaults()

    @cache
    def agent_with(tools: tuple[str, ...]) -> Agent:
        return (
            replace(options, tools=[*map(with_absolute_path, tools), *named.tools]) if tools else options
        ).agent()

    with stdout_to_stderr():
        for task in tasks:  # so that a mistake in any task's tools shows at once
            agent_with(task.tools)
    score(
        tasks,
        lambda task: solve(agent_with(task.tools), task),
        options,
        restart=restart,
        json_output=json_output,
    )


def score(
    tasks: Sequence[Task],
    attempt: Callable[[Task], Attempt],
    options: AgentOptions,
    *,
    restart: bool,
    json_output: bool,
) -> None:
    """Attempt the tasks that a stopped evaluation has left, and print the results of all."""
    # Progress files that are already on disk were named when the class was called Options.
    described = ascii((options, tasks)).replace("AgentOptions(", "Options(", 1)
    fingerprint = hashlib.sha256(described.encode()).hexdigest()[:16]
    progress = home() / "evals" / f"{fingerprint}.jsonl"
    if restart:
        progress.unlink(missing_ok=True)
    elif progress.exists():
        print_note("Continuing where this evaluation was stopped. --restart begins again.", "dim")
    made: list[Attempt] = []
    try:
        with stdout_to_stderr():
            for each in attempts(tasks, attempt, progress):
                made.append(each)
                line = f"{len(made)}/{len(tasks)} {each.verdict}: {one_line(each.question, 60)}"
                print_note(line, "green" if each.verdict == RIGHT else "yellow")
    except (AgentError, KeyboardInterrupt):
        if made:
            print_note("The same command continues from here.", "dim")
        raise
    summary = summarise(made)
    heading = {"model": options.to_record()["model"], "protocol": options.protocol or "react"}
    print_result(
        as_json(heading | summary | {"attempts": list(map(asdict, made))}) if json_output else table(summary)
    )
    progress.unlink(missing_ok=True)


def _only(tasks: list[Task], names: tuple[str, ...]) -> list[Task]:
    """Kinds are alternatives, as are languages; a task must fit both."""
    kinds, languages = {task.kind for task in tasks} - {""}, {task.language for task in tasks}
    chosen = [
        task
        for task in tasks
        if (task.kind in names or kinds.isdisjoint(names))
        and (task.language in names or languages.isdisjoint(names))
    ]
    if not chosen or set(names) - kinds - languages:
        raise UsageError(
            f"--only leaves no tasks. There are: {', '.join([*sorted(kinds), *sorted(languages)])}."
        )
    return chosen
