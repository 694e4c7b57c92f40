"""`wsdm-adapt demo`."""

import secrets
import signal
import threading
from contextlib import suppress

import click

from wsdm_adapt.console.access import set_password
from wsdm_adapt.store import open_store
from wsdm_adapt_demo.showcase import SIMULATED_VISITS, showcase


@click.command("demo")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
def command(port: int) -> None:
    """Serve the WISE site, to this machine only."""
    with suppress(KeyboardInterrupt), showcase(port) as site:
        # Being terminated should remove the temporary store just as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        password = secrets.token_hex(6)
        with open_store(site.config) as db:
            set_password(db, password)
        click.echo(f"The WISE demo is at {site.origin}/")
        click.echo(f"Its console is at {site.origin}/_adapt/console with the password {password}")
        click.echo(f"It starts with {SIMULATED_VISITS} simulated visits, in a temporary store.")
        click.echo(f"While it runs, other commands reach it with: -c {site.config.path}")
        click.echo("Press Ctrl-C to stop.")
        threading.Event().wait()
