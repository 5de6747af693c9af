"""Gives `--trace` somewhere to send its spans. Only that flag imports OpenTelemetry."""

import logging
from concurrent import futures
from gettext import gettext as _

import click

from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError, install_advice
from react_agent.support.secrets import mask
from react_agent.support.text import one_line
from react_agent.support.threads import in_thread

_FLUSH_SECONDS = 3


def start_tracing() -> None:
    """Export spans until the command ends, unless the process has a tracer provider already."""
    try:
        from opentelemetry import trace

        if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            return
        log = logging.getLogger("opentelemetry")
        log.handlers = [_FirstWarning(logging.WARNING)]
        log.propagate = False
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        attributes = {"service.name": "react-agent", **OTELResourceDetector().detect().attributes}
        provider = TracerProvider(resource=Resource.create(attributes), shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    except ImportError:
        raise UsageError(install_advice("trace", "Tracing")) from None
    except (ValueError, RuntimeError, OSError, StopIteration) as error:
        raise UsageError(
            _("Cannot set up traces: {}. Check the OTEL_* variables.").format(mask(repr(error)))
        ) from None

    @click.get_current_context().find_root().call_on_close
    def flush() -> None:
        """Send the last spans, with a limit on the wait. The SDK's own flush ignores its limit."""
        if futures.wait([in_thread(provider.shutdown)], _FLUSH_SECONDS).not_done:
            print_note(
                _(
                    "Traces: the last spans were not taken in {} seconds, and are lost. "
                    "Check the receiver, and OTEL_EXPORTER_OTLP_ENDPOINT."
                ).format(_FLUSH_SECONDS),
                "yellow",
            )


class _FirstWarning(logging.Handler):
    """The exporter complains of each attempt, at times with a traceback."""

    def emit(self, record: logging.LogRecord) -> None:
        self.setLevel(logging.CRITICAL + 1)
        print_note(_("Traces: {}").format(one_line(mask(record.getMessage()), 400)), "yellow")
