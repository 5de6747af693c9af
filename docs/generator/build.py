"""Builds the manual as a site. Any warning, such as for a broken link, fails the build."""

import contextlib
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from sphinx.cmd.build import build_main

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@click.command(help=__doc__)
@click.option("--serve", is_flag=True, help="Then serve the site to this machine.")
@click.option("--port", type=click.IntRange(0, 65535), default=8001, show_default=True)
@click.option("--source", default=str(ROOT), help="The repository whose pages are built.")
@click.option("--output", default=str(ROOT / "site"), help="The site's folder. By default, site/.")
def build(serve: bool, port: int, source: str, output: str) -> None:
    # With a cache, Sphinx would check only the pages that have changed.
    with TemporaryDirectory() as cache:
        options = ["--fail-on-warning", "--quiet", "--conf-dir", str(HERE), "--doctree-dir", cache]
        if build_main([*options, source, output]) != 0:
            sys.exit("The manual has the faults above. Correct them, and build it again.")
    click.echo(f"The site is in {output}.")
    if serve:
        serve_folder(output, port)


def serve_folder(folder: str, port: int) -> None:
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except OSError as error:
        sys.exit(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.")
    click.echo(f"Read it at http://127.0.0.1:{server.server_port}/ and stop with Ctrl-C.")
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    build(prog_name="scripts/docs")
