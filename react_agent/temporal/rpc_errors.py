"""Turns the errors of Temporal's client into ours."""

from temporalio.service import RPCError, RPCStatusCode

from react_agent.errors import AgentError, AuthError, RequestError, UnavailableError, UsageError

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
            f"Temporal refused us. Check TEMPORAL_API_KEY, and that it may use {namespace!r}."
        )
    if error.status is RPCStatusCode.NOT_FOUND:
        return UsageError(
            f"Temporal says: {error.message.rstrip('.')}. Check --namespace, now {namespace!r}."
        )
    if error.status in TEMPORARY:
        return UnavailableError(f"Temporal is not answering ({error.message}). Try again later.")
    return RequestError(f"Temporal refused a request: {error.message}")
