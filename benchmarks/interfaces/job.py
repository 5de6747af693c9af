"""What a feature asks of an agent, whichever interface it is reached through."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from react_agent import Hook

USER_REPLY = "先发冷链的那一批"  # to `ask_user`


@dataclass(frozen=True, kw_only=True)
class Job:
    """Names of files are relative to the job's folder."""

    questions: Sequence[str]  # Several are the turns of one session.
    replies: Sequence[str]  # all that the model says, in order

    tools: Sequence[str] = ("none",)  # as `-t` takes them
    hooks: Sequence[Hook] = ()
    attachment: str | None = None
    documents: str | None = None
    openapi: str | None = None
    routes: Mapping[str, object] = field(default_factory=dict)  # of the service that it describes
    profile: str = "lean"
    context: int = 32_000

    # The job was done right if the last request to the model has each text of `shown` and none of
    # `hidden`, and the folder passes `has_right_files`.
    shown: Sequence[str] = ()
    hidden: Sequence[str] = ()
    has_right_files: Callable[[Path], bool] = Path.is_dir

    @property
    def steps(self) -> int:
        """A limit that the run does not come near."""
        return len(self.replies) + 5
