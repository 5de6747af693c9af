"""The options by which a command names a Temporal cluster."""

import logging
import math
import time
from gettext import gettext as _
from typing import TYPE_CHECKING, Any

import click

from react_agent.cli.help import Heading, option, option_group
from react_agent.cli.store_option import store_flag
from react_agent.errors import UsageError

if TYPE_CHECKING:
    from react_agent.temporal import Cluster

_SECONDS_BETWEEN_WARNINGS = 60

cluster_options = option_group(
    option(
        Heading.TEMPORAL,
        "--temporal",
        metavar="ADDRESS",
        help="The address of a Temporal server, such as localhost:7233.",
    ),
    option(
        Heading.TEMPORAL,
        "--namespace",
        metavar="NAME",
        help='The Temporal namespace. The default is TEMPORAL_NAMESPACE, or else "default".',
    ),
    option(
        Heading.TEMPORAL,
        "--task-queue",
        metavar="NAME",
        show_default="react-agent",
        help="The task queue. Give each kind of agent its own.",
    ),
    option(
        Heading.TEMPORAL,
        "--temporal-api-key",
        "api_key",
        metavar="KEY",
        help="The API key for Temporal. It is safer to set TEMPORAL_API_KEY.",
    ),
    option(
        Heading.TEMPORAL,
        "--tls/--no-tls",
        default=None,
        help="Whether to connect with TLS. "
        "By default it is used if an API key or another TLS option is given.",
    ),
    option(
        Heading.TEMPORAL,
        "--tls-ca",
        metavar="FILE",
        help="The certificate of the authority that signed the server's certificate.",
    ),
    option(
        Heading.TEMPORAL,
        "--tls-cert",
        metavar="FILE",
        help="The client certificate, for mutual TLS.",
    ),
    option(
        Heading.TEMPORAL,
        "--tls-key",
        metavar="FILE",
        help="The private key of the client certificate.",
    ),
    option(
        Heading.TEMPORAL,
        "--tls-server-name",
        metavar="NAME",
        help="The name in the server's certificate, if it differs from the address.",
    ),
)
_CLUSTER_FIELDS = (
    "namespace",
    "task_queue",
    "api_key",
    "tls",
    "tls_ca",
    "tls_cert",
    "tls_key",
    "tls_server_name",
)


def take_cluster(given: dict[str, Any]) -> "Cluster | None":
    """Take the cluster's options out of a command's."""
    address = given.pop("temporal")
    values = {name: given.pop(name) for name in _CLUSTER_FIELDS}
    chosen = {name: value for name, value in values.items() if value is not None}
    if address is None:
        if chosen:
            raise UsageError(
                _("{} is for Temporal. Add --temporal ADDRESS, or leave it out.").format(
                    _flags(chosen)
                )
            )
        return None
    if store_flag():
        raise UsageError(_("With --temporal the runs are recorded in Temporal. Leave out --store."))
    from react_agent.temporal import Cluster

    _quieten_sdk()
    return Cluster(address, **chosen)


def refuse_workers_options(given: dict[str, Any]) -> None:
    """Refuse options that only a worker uses, which would otherwise be ignored silently."""
    named = {name: value for name, value in given.items() if value}
    if named:
        raise UsageError(
            _(
                "With --temporal the workers have the model and the tools. "
                "Give {} to `react-agent worker` instead."
            ).format(_flags(named))
        )


def _quieten_sdk() -> None:
    """Send the SDK's log through `logging`. It would write to stdout, and about every retry."""
    from temporalio import runtime

    warned_at = -math.inf

    def shorten_retries(record: logging.LogRecord) -> bool:
        nonlocal warned_at
        if "gRPC call" not in record.getMessage():
            return True
        if time.monotonic() - warned_at < _SECONDS_BETWEEN_WARNINGS:
            return False
        warned_at = time.monotonic()
        record.msg = _("Temporal is not answering. Still trying.")
        record.args = ()
        return True

    core = logging.getLogger("temporalio.core")
    core.addFilter(shorten_retries)
    # A failed step shows in its row of the output.
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)
    forwarding = runtime.LogForwardingConfig(core, append_target_to_name=False)
    telemetry = runtime.TelemetryConfig(logging=runtime.LoggingConfig("ERROR", forwarding))
    runtime.Runtime.set_default(runtime.Runtime(telemetry=telemetry))


def _flags(chosen: dict[str, Any]) -> str:
    parameters = click.get_current_context().command.params
    return ", ".join(max(each.opts, key=len) for each in parameters if each.name in chosen)
