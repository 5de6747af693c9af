"""What the public sets share: each task is one decision, and no tool is run."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from react_agent import Agent
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import build_agent
from react_agent.cli.commands.evaluate import score as score_tasks
from react_agent.cli.defaults import with_defaults
from react_agent.cli.environment import load_env_file
from react_agent.cli.options import json_option, model_options
from react_agent.errors import AgentError, ContentFilterError, ContextError, UsageError
from react_agent.evals.attempts import RIGHT, WRONG, Attempt
from react_agent.evals.tasks import Task
from react_agent.run.result import Decision

Calls = list[tuple[str, dict[str, Any]]]


def standardised(value: Any) -> Any:
    """Text loses the case, spacing and punctuation that BFCL overlooks. Other values stay."""
    return (
        re.sub(r"[ ,./\-_*^]", "", value).lower().replace("'", '"')
        if isinstance(value, str)
        else value
    )


def rows_by_id(text: str) -> dict[str, Any]:
    return {row["id"]: row for row in map(json.loads, filter(str.strip, text.split("\n")))}


def calls_of(decision: Decision) -> Calls:
    return [(call.tool, call.args) for call in decision.calls]


def judged(decide: Callable[[], Decision], is_right: Callable[[Decision], bool]) -> Attempt:
    """Make a decision and score it. An outage or a bad key is raised, and is not scored."""
    try:
        decision = decide()
    except (ContentFilterError, ContextError) as error:
        return Attempt(
            verdict="content_filter" if isinstance(error, ContentFilterError) else "context_full"
        )
    failure = f"gave_up:{decision.reason}" if decision.reason else WRONG
    return Attempt(
        verdict=RIGHT if is_right(decision) else failure,
        answer=decision.answer,
        requests=decision.usage.requests,
        tokens=decision.usage.total_tokens,
        cached_tokens=decision.usage.cached_tokens,
        steps=[{"thought": decision.thought} | asdict(call) for call in decision.calls],
    )


class _Script(click.Command):
    """Treats .env and errors as the react-agent command does."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            load_env_file()
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from None
        except AgentError as error:
            raise click.ClickException(str(error)) from None


def script(function: Callable[..., None]) -> click.Command:
    """A command that takes `per_category`, `seed`, and the keywords of `score`."""
    for option in (
        json_option,
        click.option("-y", "--yes", is_flag=True, help="Download a local model without asking."),
        model_options,
        click.option(
            "--prompts", metavar="FOLDER", help="Templates in place of the built-in ones."
        ),
        click.option(
            "--restart", is_flag=True, help="Do not continue an evaluation that was stopped."
        ),
        click.option("--seed", type=int, default=0, help="For the sample [0]."),
        click.option(
            "--sample",
            "per_category",
            type=click.IntRange(1),
            metavar="N",
            help="N tasks of each category.",
        ),
    ):
        function = option(function)
    return click.command(cls=_Script)(function)


def score(
    tasks: Sequence[Task],
    attempt: Callable[[Agent, Task], Attempt],
    *,
    restart: bool,
    json_output: bool,
    **given: Any,
) -> None:
    options = with_defaults(AgentOptions(tools=["none"], **given))
    solver = partial(attempt, build_agent(options))
    score_tasks(tasks, [(options, solver)], restart=restart, json_output=json_output)
