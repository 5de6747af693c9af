"""The scripted model. It counts tokens, and refuses what does not fit its context."""

from collections.abc import Callable
from typing import Any

from benchmarks.jobs.prompt import NotShownError, Prompt, Written
from tests.helpers.model_server import Failure, Reply
from tests.helpers.qwen import qwen_tokenizer


class ScriptedModel:
    def __init__(self, script: Callable[[Prompt], Written], context: int) -> None:
        self._script = script
        self._context = context
        self.requests = 0
        self.tokens = 0  # of prompts, tool schemas and replies. A refused prompt counts too.
        self.refusal = ""  # why the latest request was refused, if it was

    def __call__(self, body: dict[str, Any]) -> Reply | Failure:
        prompt = Prompt(body)
        read = _count(prompt.text)
        self.requests += 1
        self.tokens += read
        if read > self._context:
            return self._overflow(read)
        try:
            reply = self._script(prompt)
        except NotShownError as error:
            self.refusal = str(error)
            return Failure(400, message=self.refusal)
        written = _count(f"{reply}<|im_end|>")
        if read + written > self._context:
            return self._overflow(read + written)
        if written > (body.get("max_tokens") or written):
            self.refusal = "The reply is over the request's max_tokens"
            return Failure(400, message=self.refusal)
        self.tokens += written
        self.refusal = ""
        return Reply(reply.text, tool_calls=reply.calls, usage=(read, written))

    def _overflow(self, tokens: int) -> Failure:
        self.refusal = "The context is full"
        message = (
            f"This model's maximum context length is {self._context} tokens. "
            f"However, you requested {tokens} tokens."
        )
        return Failure(400, message=message, code="context_length_exceeded")


def _count(text: str) -> int:
    return len(qwen_tokenizer().encode(text, allowed_special="all"))
