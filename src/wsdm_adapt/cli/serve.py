"""`wsdm-adapt serve`."""

from pathlib import Path

import click
import uvicorn

from wsdm_adapt.cli.common import config_option
from wsdm_adapt.config import Config
from wsdm_adapt_asgi.static import static_site


@click.command("serve")
@click.argument(
    "folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@config_option
def command(folder: Path | None, host: str, port: int, config: Config) -> None:
    """Serve FOLDER, a static site, with its blocks.

    Without FOLDER, answer only /_adapt/, for a static site that your own server sends.
    """
    # An access log would hold visitors' addresses.
    uvicorn.run(static_site(config, folder), host=host, port=port, access_log=False, workers=1)
