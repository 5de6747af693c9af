"""Turns the errors of Temporal's client into ours."""

from temporalio.service import RPCError, RPCStatusCode

from react_agent.errors import AgentError, AuthError, RequestError, UnavailableError, UsageError
from react_agent.support.language import phrase

# A call that fails with one of these may work if it is made again.
TEMPORARY = {
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.ABORTED,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.RESOURCE_EXHAUSTED,
}


def explained(error: RPCError, namespace: str) -> AgentError:
    if error.status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
        return AuthError(
            phrase(
                "Temporal refused us. Check TEMPORAL_API_KEY, and that it may use {!r}.", namespace
            )
        )
    if error.status is RPCStatusCode.NOT_FOUND:
        return UsageError(
            phrase(
                "Temporal says: {}. Check --namespace, now {!r}.",
                error.message.rstrip("."),
                namespace,
            )
        )
    if error.status in TEMPORARY:
        return UnavailableError(
            phrase("Temporal is not answering ({}). Try again later.", error.message)
        )
    return RequestError(phrase("Temporal refused a request: {}", error.message))
