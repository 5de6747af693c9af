"""One request and its reply, with no I/O. Every transport drives it, and so keeps its rules."""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager

from react_agent.errors import ContentFilterError, ContextError, ServiceError
from react_agent.providers.backend import Chunk, Request
from react_agent.providers.wire.decoder import Decoder
from react_agent.providers.wire.diagnosis import Diagnosis
from react_agent.providers.wire.dialect import Dialect, encode
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.failures import MAX_ERROR_BYTES, ReportedFailure, failure_in_body
from react_agent.support.content import tokens_in

_SMALLEST_CONTEXT = 2048  # A prompt of fewer tokens has not overflowed.
_LONGEST_WAIT = 24 * 3600  # Sockets and locks refuse a huge timeout.
_SECONDS_FOR_ERROR_BODY = 2.0
_SECONDS_AFTER_FINISH = 1.0  # The token counts come after the finish reason.
_SECONDS_AFTER_DONE = 0.1  # Reading to the end saves a new connection, which costs about as much.

# The process remembers each address and model that has sent a finish reason in a stream.
_seen_to_finish: set[tuple[str, str]] = set()


class RoundTrip(AbstractContextManager["RoundTrip"]):
    """A transport sends `content` and calls `begin` and `feed`, all within `with round_trip:`."""

    def __init__(
        self,
        endpoint: Endpoint,
        dialect: Dialect,
        request: Request,
        *,
        timeout: float,
        deadline: float,
    ) -> None:
        self.endpoint = endpoint
        self.options = dialect.options
        self._dialect = dialect
        self._request = request
        self._sent = dialect.body(request)
        self.content = encode(self._sent)
        self._address_and_model = (endpoint.address, dialect.name)
        self._secrets: list[str] = []

        self._timeout = timeout
        self._deadline = deadline
        self._wait_until = deadline

        self.has_whole_body = False
        self._decoder = Decoder()
        self._status = 0
        self._headers: Mapping[str, str] = {}
        self._error_body = b""
        self._is_empty = True

    def conceal(self, *secrets: str) -> None:
        """Keep credentials that only this request has, such as a signature, out of messages."""
        self._secrets += secrets

    def redact(self, text: str) -> str:
        return self.endpoint.redact(text, self._secrets)

    def seconds_to_wait(self) -> float:
        """How long the next read or write may block. Raises `TimeoutError` if no time is left."""
        seconds = min(self._timeout, self._wait_until - time.monotonic(), _LONGEST_WAIT)
        if seconds <= 0:
            raise TimeoutError
        return seconds

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._headers = headers
        if status >= 300:
            self._wait_at_most(_SECONDS_FOR_ERROR_BODY)

    def feed(self, data: bytes | None) -> Iterator[Chunk]:
        """Read the next bytes of the body. None stands for its clean end."""
        self.has_whole_body = data is None
        if self._status >= 300:
            self._feed_error(data or b"")
            return
        has_yielded = False
        for chunk in self._decoder.feed(data):
            self._note(chunk)
            has_yielded = True
            yield chunk
            self._shorten_wait_after(chunk)

        has_ended = self._decoder.done or self.has_whole_body
        if has_ended and self._is_empty and self._may_have_overflowed():
            raise ReportedFailure(
                "the reply to a long prompt was empty", codes=("context_length_exceeded",)
            )
        if has_ended and not self._decoder.finish and self._is_whole_without_a_reason():
            self._decoder.finish = "stop"
            yield Chunk(finish="stop")
        elif not has_yielded and not self.has_whole_body:
            yield Chunk()  # Bytes that hold no frame still show that the server is alive.

    def __exit__(self, _kind: object, problem: BaseException | None, _traceback: object) -> bool:
        """Raise a `ServiceError` for whatever went wrong, unless the reply had already ended."""
        if not isinstance(problem, Exception):
            return False
        error = self._diagnose(problem)
        voids_reply = isinstance(error, ContentFilterError | ContextError)
        if (self._decoder.finish or self._decoder.done) and not voids_reply:
            return True
        try:
            raise error
        finally:
            error.__context__ = None  # The original exception could hold a key.

    def _diagnose(self, problem: Exception) -> ServiceError:
        diagnosis = Diagnosis(
            endpoint=self.endpoint,
            dialect=self._dialect,
            request=self._request,
            sent=self._sent,
            response_headers=self._headers,
            status=self._status,
            redact=self.redact,
        )
        if self._status >= 300:
            return diagnosis.of_failure(failure_in_body(self._error_body, self._status))
        if isinstance(problem, ReportedFailure):
            return diagnosis.of_failure(problem)
        is_out_of_time = time.monotonic() >= self._deadline - 0.01  # A timer can fire early.
        return diagnosis.of_network(problem, timeout=self._timeout, is_out_of_time=is_out_of_time)

    def _feed_error(self, data: bytes) -> None:
        self._error_body = (self._error_body + data)[:MAX_ERROR_BYTES]
        if self.has_whole_body or len(self._error_body) == MAX_ERROR_BYTES:
            raise ReportedFailure("the request failed")  # `__exit__` reads the body.

    def _note(self, chunk: Chunk) -> None:
        if self._decoder.marks_its_end:
            _seen_to_finish.add(self._address_and_model)
        if chunk.text or chunk.reasoning or chunk.calls:
            self._is_empty = False

    def _shorten_wait_after(self, chunk: Chunk) -> None:
        """Once the reply is whole, a server that keeps the stream open is not waited for."""
        if self._decoder.done:
            self._wait_at_most(_SECONDS_AFTER_DONE)
        elif self._decoder.finish and (chunk.finish or chunk.text):
            self._wait_at_most(_SECONDS_AFTER_FINISH)

    def _wait_at_most(self, seconds: float) -> None:
        self._wait_until = min(self._deadline, time.monotonic() + seconds)

    def _may_have_overflowed(self) -> bool:
        if not self._dialect.quirks.overflows_silently:
            return False
        contents = [message["content"] or "" for message in self._request.messages]
        tokens = tokens_in(str(self._request.tools)) + sum(map(tokens_in, contents))
        return tokens > _SMALLEST_CONTEXT

    def _is_whole_without_a_reason(self) -> bool:
        if self.options.accept_bare_end:
            return True
        # `"finish_reason": null` proves nothing: some servers put it in every frame.
        gives_reasons = (
            self.endpoint.sends_finish_reasons or self._address_and_model in _seen_to_finish
        )
        return self._decoder.done and not gives_reasons
