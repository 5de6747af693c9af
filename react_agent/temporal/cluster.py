"""`Cluster`: where Temporal is, and how to reach it."""

import os
import re
from pathlib import Path
from typing import Annotated

from annotated_types import Predicate
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import PayloadLimitsConfig, RPCError, TLSConfig

from react_agent.batch.outcome import RowExecutor
from react_agent.errors import UnavailableError, UsageError
from react_agent.support.checking import Flag, Wanted, check
from react_agent.support.home import refuse_address
from react_agent.support.language import phrase, system_reason
from react_agent.support.text import one_line
from react_agent.temporal.rpc_errors import explained
from react_agent.temporal.submitter import Submitter
from react_agent.toolkit.schema import Schema

File = str | os.PathLike[str] | None

_Name = Annotated[str, Predicate(str.strip), Wanted("a name")]

_ADDRESS = re.compile(
    r"""
    (?P<host> [\w.-]+ | \[[\w:.]+\] )   # localhost, or [::1]
    (?P<port> :\d{1,5} )?
    """,
    re.VERBOSE,
)
# The SDK's error is a dump of Rust values, such as: Os { code: 111, message: "Connection refused" }
_CAUSE = re.compile(r'(?:message|error): "?([^"{}]+)')
# We keep within the limits ourselves, so the SDK need not warn at each step of a large run.
_QUIET = PayloadLimitsConfig(payloads_warn_size=2**21, memo_warn_size=2**21)


class Cluster:
    """A task queue on a Temporal server. Making one does not connect to it.

    Args:
        address: The server's `host:port`. The port is 7233 if you leave it out.
        namespace: The Temporal namespace. By default, `TEMPORAL_NAMESPACE`, or else "default".
        task_queue: The queue's name. All the workers on a queue must serve the same agent.
        api_key: The key for Temporal, not for the model. By default, `TEMPORAL_API_KEY`.
        tls: Whether to use TLS. By default, it is on if there is a key or another TLS option.
        tls_ca: The PEM file of the authority that signed the server's certificate.
        tls_cert: The PEM file of your own certificate, for mutual TLS.
        tls_key: The PEM file of that certificate's private key.
        tls_server_name: The name in the server's certificate, if it differs from the address.

    Raises:
        UsageError: The address is malformed, a PEM file cannot be read, or the options conflict.
    """

    def __init__(
        self,
        address: str,
        *,
        namespace: str | None = None,
        task_queue: str = "react-agent",
        api_key: str | None = None,
        tls: bool | None = None,
        tls_ca: File = None,
        tls_cert: File = None,
        tls_key: File = None,
        tls_server_name: str | None = None,
    ) -> None:
        found = isinstance(address, str) and _ADDRESS.fullmatch(address.strip())
        if not found:  # The error does not repeat it, since it may hold a password.
            raise UsageError(
                "Temporal's address must be host:port, such as localhost:7233, with no http://."
            )
        check("task_queue", task_queue, _Name)
        check("tls", tls, Flag | None)
        self.address = found["host"] + (found["port"] or ":7233")
        self.namespace = namespace or os.environ.get("TEMPORAL_NAMESPACE", "").strip() or "default"
        self.task_queue = task_queue
        self._api_key = (api_key or os.environ.get("TEMPORAL_API_KEY", "")).strip() or None
        if self._api_key and not re.fullmatch("[!-~]+", self._api_key):
            raise UsageError(
                "Temporal's API key has a space or a character that no key has. Copy it again."
            )
        if bool(tls_cert) != bool(tls_key):
            raise UsageError("Mutual TLS needs both a certificate and its key.")
        details = TLSConfig(
            server_root_ca_cert=_pem(tls_ca),
            domain=tls_server_name,
            client_cert=_pem(tls_cert),
            client_private_key=_pem(tls_key),
        )
        has_details = details != TLSConfig()
        if tls is False and has_details:
            raise UsageError("TLS is turned off, so leave out its other options.")
        if tls is None:
            tls = bool(self._api_key)
        self._tls = details if has_details else tls

    def __repr__(self) -> str:
        options = f"namespace={self.namespace!r}, task_queue={self.task_queue!r}"
        return f"Cluster({self.address!r}, {options})"

    async def connect(self) -> Client:
        """Return a connected Temporal client. A `Worker` or a `Batch` calls this for you.

        Raises:
            AgentError: The server cannot be reached, rejects the key, or has no such namespace.
        """
        try:
            client = await Client.connect(
                self.address,
                namespace=self.namespace,
                api_key=self._api_key,
                tls=self._tls,
                payload_limits=_QUIET,
            )
            request = DescribeNamespaceRequest(namespace=self.namespace)
            await client.workflow_service.describe_namespace(request)
        except RPCError as error:
            raise explained(error, self.namespace) from None
        except RuntimeError as error:
            causes = _CAUSE.findall(str(error))
            cause = one_line(causes[-1] if causes else str(error))
            how = phrase("with TLS") if self._tls else phrase("without TLS")
            raise UnavailableError(
                phrase(
                    "Cannot reach Temporal at {}, {}: {}. Check the address and the TLS "
                    "options; `temporal server start-dev` starts a server on this machine.",
                    self.address,
                    how,
                    cause,
                )
            ) from None
        return client

    def executor(self, approve: bool | None, schema: Schema | None) -> RowExecutor:
        """Make the object through which a `Batch` submits its rows. `Batch.run` calls this for you.

        Args:
            approve: The batch's verdict for every call that needs approval, or None.
            schema: The JSON Schema of each answer, or None.
        """
        return Submitter(self, approve, schema)


def _pem(path: File) -> bytes | None:
    if not path:
        return None
    refuse_address(phrase("A TLS option"), path)
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(phrase("Cannot read {}: {}.", path, system_reason(error))) from None
    if b"-----BEGIN " not in data:
        raise UsageError(phrase("{} is not a PEM file. Convert it with openssl.", path))
    return data
