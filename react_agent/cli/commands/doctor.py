"""The `doctor` command makes a few small requests that show how a model behaves."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from gettext import gettext as _
from typing import Any, Literal

import click

from react_agent.agent import Agent
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.building import prepare_model, prepare_trace
from react_agent.cli.defaults import with_defaults
from react_agent.cli.exits import ExitStatus
from react_agent.cli.help import Command, Heading, option
from react_agent.cli.options import json_option, model_options, trace_options
from react_agent.cli.terminal import as_json, print_result
from react_agent.errors import AgentError, RequestError, ServiceError
from react_agent.providers.backend import Backend, Chunk, ParameterRefusedError, Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.limits import Limits
from react_agent.support.columns import padded
from react_agent.support.language import clauses, localized, phrase
from react_agent.support.text import one_line
from react_agent.toolkit.tool import tool

_SECONDS = 180
_MAX_CHARACTERS = 2000  # No more than this is read of any reply.
_COUNTING_PROMPT = "Count from 1 to 9, like this: 1, 2, 3, and so on. Write nothing else."
_HELLO_PROMPT = "Say hello."
_LOCKER_PROMPT = "What is the code of locker 7?"
_LOCKER_RESULT = "The code is 48213."
_GRAMMAR_WORD = "zq-grammar-7"  # No model would say this of its own accord.

# A finding is a verdict and its detail. The verdict "note" marks a quirk that we work round.
Finding = tuple[Literal["ok", "note", "failed"], str]


@click.command(cls=Command)
@model_options
@trace_options
@option(
    Heading.MODEL, "-y", "--yes", is_flag=True, help="Download the embedded model without asking."
)
@json_option
def doctor(json_output: bool, **given: Any) -> int:
    """Check that a model works, and report how it behaves.

    It makes a few small requests, which test the key and the address, streaming, stop words,
    grammars and a tool call.
    """
    options = with_defaults(AgentOptions(**given))
    model = prepare_model(options)
    checks = []
    for name, (verdict, detail) in _examine(model, options):
        checks.append({"check": name, "verdict": verdict, "detail": detail})
        if not json_output:
            print_result(padded(_(verdict), 7) + padded(localized(name), 17) + localized(detail))
    if json_output:
        print_result(as_json({"model": model.name, "checks": checks}))
    return ExitStatus.SERVICE_ERROR if any(check["verdict"] == "failed" for check in checks) else 0


def _examine(model: Model, options: AgentOptions) -> Iterator[tuple[str, Finding]]:
    backend = backend_of(model)
    try:
        chunks = _ask(backend, _COUNTING_PROMPT)
    except ServiceError as error:
        yield phrase("key and address"), ("failed", str(error))
        return
    yield phrase("key and address"), ("ok", phrase("{} replied", model.name.rstrip(":")))
    yield phrase("streaming"), _check_streaming(chunks)
    checks: dict[str, Callable[[], Finding]] = {
        phrase("stop"): lambda: _check_stop(backend, _text(chunks)),
        phrase("grammar"): lambda: _check_grammar(backend, options),
        phrase("tool call"): lambda: _check_tool_call(model, options),
    }
    for name, check in checks.items():
        try:
            yield name, check()
        except AgentError as error:
            yield name, ("failed", str(error))
    if loaded := backend.loaded_context():
        yield phrase("context"), _check_context(backend.context, *loaded)
    # These come last, so that they include what the server has just refused.
    if quirks := backend.quirks():
        yield phrase("quirks"), ("note", clauses(quirks))


def _check_streaming(chunks: list[Chunk]) -> Finding:
    pieces = sum(bool(chunk.text or chunk.reasoning) for chunk in chunks)
    if not any(chunk.finish for chunk in chunks) and len(_text(chunks)) < _MAX_CHARACTERS:
        return "failed", phrase(
            "the reply ended with no finish reason. "
            "If it always does, use --model-option accept_bare_end=true."
        )
    if pieces < 2:
        return "note", phrase("the reply came in one piece, so answers will not show as they come")
    if any(chunk.tokens for chunk in chunks):
        return "ok", phrase("{} pieces, with token counts", pieces)
    return "ok", phrase("{} pieces, usage will be estimated", pieces)


def _check_context(assumed: int | None, loaded: int, how_to_enlarge: str) -> Finding:
    fact = phrase("the server has loaded the model with {:,} tokens", loaded)
    option = f"--model-option context={loaded}"
    if assumed == loaded:
        return "ok", fact
    if assumed and assumed > loaded:
        advice = phrase("use {}, or {}", option, how_to_enlarge)
        return "failed", phrase("{}, not {:,}, so it cuts prompts; {}", fact, assumed, advice)
    return "note", phrase("{}; use {} to fit prompts to that", fact, option)


def _check_stop(backend: Backend, unstopped: str) -> Finding:
    # The stop word comes from the model's own reply, so this works even if it cannot count.
    text = unstopped.strip()
    second_half = text[len(text) // 2 :].lstrip(" ,\n")
    word = second_half[:3]
    stopped = ""
    if word and backend.takes_stop:
        stopped = _text(_ask(backend, _COUNTING_PROMPT, stop=[word]))
    if not backend.takes_stop:  # The server may have refused it just now.
        return "note", phrase(
            "not sent, because this model refuses it or is thinking; replies are cut here"
        )
    unclear: Finding = (
        "note",
        phrase("could not tell, because the model did not reply the same way twice"),
    )
    if not word:
        return unclear
    before, _word, after = stopped.strip().partition(word)
    if not text.startswith(before):
        return unclear
    if after.strip():
        return "note", phrase("ignored; replies are cut here, by hanging up")
    if word in stopped:
        return "ok", phrase("obeyed, though the stop word itself is sent")
    return "ok", phrase("obeyed")


def _check_grammar(backend: Backend, options: AgentOptions) -> Finding:
    if backend.takes_grammar:
        if _obeys_grammar(backend):
            return "ok", phrase("obeyed, so replies always fit the tools' schemas")
        return "note", phrase("not supported by this server; replies are repaired here")
    provider, _colon, name = str(options.model).partition(":")
    address = options.base_url or os.environ.get("OPENAI_BASE_URL")
    if provider == "openai" and address:
        # Without a key given here, these would send their own keys to this address.
        key = os.environ.get("OPENAI_API_KEY") or "none"
        for server in ("llamacpp", "vllm", "sglang"):
            with contextlib.suppress(RequestError):
                model = Model(f"{server}:{name or 'default'}", base_url=address, api_key=key)
                if _obeys_grammar(backend_of(model)):
                    return "note", phrase(
                        "this server takes one: use -m {}:{} to have it sent", server, name
                    )
    return "note", phrase("not supported; replies are repaired here")


def _obeys_grammar(backend: Backend) -> bool:
    chunks = _ask(backend, _HELLO_PROMPT, grammar=f'root ::= "{_GRAMMAR_WORD}"')
    return _text(chunks).strip() == _GRAMMAR_WORD


def _check_tool_call(model: Model, options: AgentOptions) -> Finding:
    def locker_code(locker: int) -> str:
        """Look up the code of a locker."""
        return _LOCKER_RESULT

    agent = Agent(
        model,
        tools=[tool(locker_code, read_only=True)],
        protocol=options.protocol or "react",
        profile=options.profile,
        limits=Limits(steps=3, seconds=_SECONDS),
        trace=prepare_trace(options),
    )
    result = agent.run(_LOCKER_PROMPT)
    if not result.steps:
        instead = one_line(result.answer or str(result.reason), 80)
        return "failed", phrase("no tool was called ({}); try --profile small", instead)
    if "48213" not in (result.answer or ""):
        return "failed", phrase(
            "the tool was called, but its result was not in the answer; try --profile small"
        )
    return "ok", phrase(
        "called the tool and used its result, in {} requests", result.usage.requests
    )


def _ask(backend: Backend, prompt: str, **extras: Any) -> list[Chunk]:
    """Make one request with no retries, so that what the server really does can be seen."""
    request = Request([{"role": "user", "content": prompt}], **extras)
    chunks: list[Chunk] = []
    try:
        with contextlib.closing(backend.stream(request, time.monotonic() + _SECONDS)) as stream:
            for chunk in stream:
                chunks.append(chunk)
                if len(_text(chunks)) >= _MAX_CHARACTERS:
                    break
    except ParameterRefusedError as error:
        return _ask(backend, prompt, **extras | {"corrections": error.corrected.corrections})
    return chunks


def _text(chunks: list[Chunk]) -> str:
    return "".join(chunk.text for chunk in chunks)
