"""A slow API to put herdgate in front of. To run it standalone: python3 api.py [PORT [HOST]]"""

import contextlib
import json
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

QUERY_SECONDS = 0.3
DATABASE_CONNECTIONS = 4
LIFETIME_SECONDS = 20


class SlowApi(ThreadingHTTPServer):
    """Serves /trending from a simulated database that runs only a few queries at a time."""

    request_queue_size = 128

    def __init__(self, port: int = 0, host: str = "127.0.0.1") -> None:
        super().__init__((host, port), Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.fetches = 0
        self._fetches_lock = threading.Lock()
        self._database = threading.Semaphore(DATABASE_CONNECTIONS)

    def get_trending(self) -> dict[str, object]:
        with self._fetches_lock:
            self.fetches += 1
            fetch = self.fetches
        with self._database:
            time.sleep(QUERY_SECONDS)
        return {"fetch": fetch, "computed_at": time.strftime("%H:%M:%S"), "posts": [412, 7, 958]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SlowApi

    def do_GET(self) -> None:
        if urlsplit(self.path).path != "/trending":
            self.send_error(HTTPStatus.NOT_FOUND, explain="This API has only /trending")
            return
        body = json.dumps(self.server.get_trending()).encode() + b"\n"
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", f"public, max-age={LIFETIME_SECONDS}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Disables the access log, which a herd would flood."""


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
    with SlowApi(port, *sys.argv[2:3]) as api, contextlib.suppress(KeyboardInterrupt):
        print(f"Serving {api.url}/trending", flush=True)
        api.serve_forever()
