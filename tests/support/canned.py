"""A loopback HTTP server whose answers a test writes down."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.last_headers = self.headers
        answer = self.server.answers.get(self.path, (404, {}, b""))
        if callable(answer):
            answer = answer()
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def canned_server():
    """Has `origin`, `asked` (paths) and `answers`: by path, a body or (status, headers, body).

    An answer may be a function that gives either. `last_headers` are the latest request's.
    """
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.origin = f"http://127.0.0.1:{server.server_port}"
        server.answers, server.asked = {}, []
        thread = threading.Thread(target=server.serve_forever, args=[0.005])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
