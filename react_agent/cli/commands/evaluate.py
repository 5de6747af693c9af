"""The `eval` command scores models."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from gettext import gettext as _
from pathlib import Path
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_agent
from react_agent.cli.defaults import with_defaults
from react_agent.cli.exits import ExitStatus
from react_agent.cli.help import Command, Heading, argument, option
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.log import show_notices
from react_agent.cli.options import (
    LocalPath,
    agent_options_but_model,
    check_shared_address,
    json_option,
)
from react_agent.cli.terminal import as_json, print_note, print_result, stdout_to_stderr
from react_agent.errors import AgentError, UsageError
from react_agent.evals.attempts import RIGHT, UNAPPROVED, Attempt, attempts, solve
from react_agent.evals.progress import progress_file
from react_agent.evals.report import side_by_side, summarise, table, verdict_in_words
from react_agent.evals.tasks import SPLITS, Task, only, read_tasks, sample, suite
from react_agent.run.examples import add_examples
from react_agent.support.text import one_line

Solver = Callable[[Task], Attempt]
_FILE = LocalPath(dir_okay=False, path_type=Path)


@click.command("eval", cls=Command)
@argument("file", required=False, type=_FILE)
@option(
    Heading.MODEL,
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="PROVIDER:NAME",
    help="A model to score, such as qwen:qwen-plus. Give several to compare them.",
)
@option(
    Heading.TASKS,
    "--split",
    type=click.Choice(SPLITS),
    help="Use only this part of the built-in suite. The default is both.",
)
@option(
    Heading.TASKS,
    "--only",
    "names",
    metavar="NAME",
    multiple=True,
    help="Use only the tasks of this kind, or in this language (en or zh).",
)
@option(
    Heading.TASKS,
    "--sample",
    "size",
    type=click.IntRange(1),
    metavar="N",
    help="Use a random sample of N tasks. The default is every task.",
)
@option(
    Heading.TASKS, "--seed", type=int, default=0, metavar="N", help="The random seed for --sample."
)
@option(
    Heading.TASKS,
    "--min-score",
    type=click.FloatRange(0, 1),
    default=0,
    metavar="X",
    help="Exit with status 3 if a model's share of right answers is below X, which is from 0 to 1.",
)
@option(
    Heading.TASKS,
    "--save-examples",
    "examples_file",
    type=_FILE,
    help="Add the runs that were right to this file, which --examples can then read.",
)
@option(
    Heading.TASKS,
    "--restart",
    is_flag=True,
    help="Start again, and do not continue an evaluation that was stopped.",
)
@agent_options_but_model
@json_option
def evaluate(
    file: Path | None,
    models: tuple[str, ...],
    split: str | None,
    names: tuple[str, ...],
    size: int | None,
    seed: int,
    min_score: float,
    examples_file: Path | None,
    restart: bool,
    json_output: bool,
    **given: Any,
) -> int:
    """Score models on tasks whose answers are known.

    FILE holds your own questions and answers. With no FILE, the built-in suite is used. If an
    evaluation is stopped, the same command continues it.
    """
    if file and split:
        raise UsageError(
            _("--split is for the built-in suite. Leave it out, or leave out the file.")
        )
    check_shared_address(models, given["base_url"])
    all_tasks = read_tasks(file) if file else suite([split] if split else SPLITS)
    tasks = sample(only(all_tasks, names), size, seed)
    entrants = [
        with_defaults(AgentOptions(model=model, **given))
        for model in dict.fromkeys(models or [None])
    ]
    # Every agent is made first, so that any mistake in the options shows before the long part.
    solvers = [(options, _solver(options, given["tools"], tasks)) for options in entrants]
    if examples_file:
        add_examples(examples_file, [])
    reports = score(tasks, solvers, restart=restart, json_output=json_output)
    if examples_file:
        runs = [run for report in reports for run in _worth_copying(tasks, report["attempts"])]
        print_note(
            _("Examples added to {}: {}.").format(examples_file, add_examples(examples_file, runs))
        )
    below = [each["model"] for each in reports if not each["right"] / each["tasks"] >= min_score]
    if below:
        print_note(_("Below --min-score {:g}: {}.").format(min_score, ", ".join(below)), "red")
    return ExitStatus.GAVE_UP if below else 0


def score(
    tasks: Sequence[Task],
    solvers: Sequence[tuple[AgentOptions, Solver]],
    *,
    restart: bool,
    json_output: bool,
) -> list[dict[str, Any]]:
    """Print and return a report for each model. The public sets bring solvers of their own."""
    show_notices()
    reports = [_evaluate(tasks, solver, options, restart) for options, solver in solvers]
    if len(reports) == 1:
        print_result(as_json(reports[0]) if json_output else table(reports[0]))
    else:
        print_result(as_json(reports) if json_output else side_by_side(reports))
    _explain_unapproved(reports)
    for options, _solve in solvers:
        progress_file(vars(options), tasks).unlink(missing_ok=True)
    return reports


def _explain_unapproved(reports: Sequence[dict[str, Any]]) -> None:
    """A task that nobody was there to approve has failed through no fault of the model's."""
    tools = {
        attempt["held"]["tool"]
        for report in reports
        for attempt in report["attempts"]
        if attempt["verdict"] == UNAPPROVED and attempt["held"]
    }
    if tools:
        notice = _(
            "Some tasks failed because nobody approved a call of {}. To score them, point the "
            "tools at test data and run again with --yes, which really runs every call."
        )
        print_note(notice.format(", ".join(sorted(tools))), "yellow")


def _worth_copying(tasks: Sequence[Task], made: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The right runs, except those with a failed call, and follow-ups, which need their past."""
    return [
        attempt
        for task, attempt in zip(tasks, made, strict=True)
        if attempt["verdict"] == RIGHT and not task.history
        if all(step["outcome"] == "ok" for step in attempt["steps"][:-1])
    ]


def _solver(options: AgentOptions, extra_tools: list[str], tasks: Sequence[Task]) -> Solver:
    agents = {}
    for tools in {task.tools for task in tasks}:
        specs = [*map(with_absolute_path, tools), *extra_tools]
        agents[tools] = build_agent(replace(options, tools=specs or options.tools))
    return lambda task: solve(agents[task.tools], task)


def _evaluate(
    tasks: Sequence[Task], solver: Solver, options: AgentOptions, restart: bool
) -> dict[str, Any]:
    """Attempt the tasks that a stopped evaluation has left, and report on the attempts at all."""
    progress = progress_file(vars(options), tasks)
    if restart:
        progress.unlink(missing_ok=True)
    elif progress.exists():
        print_note(
            _("Continuing where this evaluation was stopped. --restart begins again."), "dim"
        )
    made: list[Attempt] = []
    try:
        with stdout_to_stderr():
            for each in attempts(tasks, solver, progress):
                made.append(each)
                outcome = _("{}: {}").format(
                    verdict_in_words(each.verdict), one_line(each.question, 60)
                )
                line = f"{len(made)}/{len(tasks)} {outcome}"
                print_note(line, "green" if each.verdict == RIGHT else "yellow")
    except (AgentError, KeyboardInterrupt):
        if made:
            print_note(_("The same command continues from here."), "dim")
        raise
    heading = {"model": options.to_model().name, "protocol": options.protocol or "react"}
    return heading | summarise(made) | {"attempts": list(map(asdict, made))}
