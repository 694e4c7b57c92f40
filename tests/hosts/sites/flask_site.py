import io
from pathlib import Path

from content import DOWNLOAD, page, page_in_pieces
from flask import Flask, request, send_file

app = Flask(__name__)


@app.get("/fruit/<topic>")
def fruit(topic):
    body = page_in_pieces(topic) if "streamed" in request.args else page(topic)
    # A test chooses the response's headers: ?header=Name:value
    return body, [line.split(":", 1) for line in request.args.getlist("header")]


@app.get("/download")
def download():
    return send_file(io.BytesIO(DOWNLOAD), "application/octet-stream")


@app.get("/hog")
def hog():
    """Holds the worker, and under gevent every greenlet in it, until the test closes a pipe."""
    return Path("pipe").read_text()
