"""How a run's ending is told to the user."""

from collections.abc import Generator

from react_agent.cli.approval import describe
from react_agent.cli.display import Display
from react_agent.cli.exits import ExitStatus
from react_agent.cli.terminal import as_json, print_note, print_result
from react_agent.errors import AgentError
from react_agent.events import Event
from react_agent.run.records import Reason
from react_agent.run.result import Result, Status

_REASONS = {
    Reason.STEP_LIMIT: "the step limit was reached; --max-steps raises it",
    Reason.TIME_LIMIT: "the time limit was reached; --max-seconds raises it",
    Reason.TOKEN_LIMIT: "the token limit was reached; --token-budget raises it",
    Reason.UNREADABLE: "three replies in a row were unreadable; `react-agent doctor` tests the model",
    Reason.UNSUPPORTED: "the answer did not follow from the tools' results",
    Reason.REPEATING: "the model kept repeating itself",
}


def follow(stream: Generator[Event, None, Result], *, stored: bool, json_output: bool = False) -> Result:
    """Show a run's steps, and then how it ended."""
    display = Display()
    try:
        result = display.follow(stream)
    except (AgentError, KeyboardInterrupt) as error:
        if stored and display.run_id:
            print_note(f"To carry on later: react-agent resume {display.run_id}", "dim")
        if json_output and isinstance(error, AgentError):
            print_result(
                as_json(
                    {"status": Status.FAILED, "answer": None, "error": str(error), "run_id": error.run_id}
                )
            )
        raise
    if result.reason:
        print_note(f"Gave up ({result.reason}): {_REASONS[result.reason]}.", "red")
    if result.best_effort:
        print_note(f"The model's best guess, which is not an answer: {result.best_effort}", "yellow")
    if result.pending:
        again = (
            f"react-agent resume {result.run_id} --approve (or --refuse)"
            if stored
            else "run again with --yes"
        )
        print_note(f"Needs approval: {describe(result.pending)}\nTo go on: {again}", "yellow")
    if json_output:
        print_result(as_json(result.to_dict()))
    elif result.answer is not None:
        print_result(result.answer)
    return result


def exit_status(result: Result) -> ExitStatus:
    return ExitStatus[result.status.name]
