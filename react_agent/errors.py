"""The errors that react-agent raises.

They are grouped by what the caller can do about them::

    AgentError
    ├── UsageError              change the call or the configuration
    ├── StoreError              check the journal's disk or database
    │   └── RunBusyError        wait for the process that has the run
    └── ServiceError            the model's service failed
        ├── AuthError           set or replace the key
        ├── QuotaError          pay, or raise the quota
        ├── ContentFilterError  reword the question
        ├── RequestError        change the model's name, address or options
        │   └── ContextError    shorten the input, or pick a larger context
        └── UnavailableError    try again later
            └── RateLimitError
"""

from react_agent.usage import Usage

__all__ = [
    "AgentError",
    "AuthError",
    "ContentFilterError",
    "ContextError",
    "QuotaError",
    "RateLimitError",
    "RequestError",
    "RunBusyError",
    "ServiceError",
    "StoreError",
    "ToolError",
    "UnavailableError",
    "UsageError",
]


class AgentError(Exception):
    """The base class of the errors that react-agent raises.

    Attributes:
        run_id: The id of the run that the error ended, or None if no run had started.
        usage: What that run had used by then.
    """

    run_id: str | None = None
    usage: Usage = Usage()


class UsageError(AgentError, ValueError):
    """An argument, an option or a file that the caller gave cannot be used."""


class SetupError(UsageError):
    """A built-in tool cannot work as the agent is set up. It ends the run, unlike other errors."""


class StoreError(AgentError):
    """The journal cannot be read or written."""


class RunBusyError(StoreError):
    """Another thread or process is working on this run, session or batch."""


class ServiceError(AgentError):
    """The model's service failed."""


class AuthError(ServiceError):
    """The key is missing, wrong, or not allowed to do this."""


class QuotaError(ServiceError):
    """The account is unpaid, or its quota is spent."""


class ContentFilterError(ServiceError):
    """The service's moderation refused the request or the reply."""


class RequestError(ServiceError):
    """The service rejected the request, and would reject it again.

    Attributes:
        model_is_retired: Whether the cause is that the vendor no longer serves the model.
    """

    def __init__(self, message: str, *, model_is_retired: bool = False) -> None:
        super().__init__(message)
        self.model_is_retired = model_is_retired


class ContextError(RequestError):
    """The request does not fit in the model's context."""


class UnavailableError(ServiceError):
    """The service is down or unreachable, or its reply broke off.

    Attributes:
        retry_after: The seconds that the service asked us to wait, or None if it did not say.
    """

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimitError(UnavailableError):
    """The service rejected the request because it is getting too many."""


class ToolError(Exception):
    """Raise this in a tool to give the model exactly this message. It never reaches the caller."""


def install_advice(extra: str, needed_by: str = "That") -> str:
    """Names a source in each command, because pip would look for a bare name on PyPI."""
    from_git = f'pip install "react-agent[{extra}] @ git+URL"'
    from_clone = f'pip install ".[{extra}]"'
    return (
        f"{needed_by} needs the {extra} extra. With the project's git address as URL, "
        f"run: {from_git}. Or, in a clone, run: {from_clone}"
    )


_FROM_HOOK = "Raised in the hook "


def mark_as_from_hook(error: Exception, hook: str) -> None:
    error.add_note(f"{_FROM_HOOK}{hook}.")


def hook_failure(error: BaseException) -> str | None:
    """Describes a hook's error without its message, which may quote what the hook was to mask."""
    notes = (note for note in getattr(error, "__notes__", ()) if note.startswith(_FROM_HOOK))
    return next((f"{type(error).__name__}. {note}" for note in notes), None)
