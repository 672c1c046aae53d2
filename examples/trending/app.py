# mypy: disable-error-code="import"
"""The API: /trending, with each caching strategy of the demo."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg2.pool
import redis

from .database import TRENDING
from .results import USERS

KEY = "trending"


class App:
    def __init__(self, dsn: str, redis_url: str, lifetime: int) -> None:
        self._pool = psycopg2.pool.ThreadedConnectionPool(USERS, USERS, dsn)
        self._cache = redis.Redis.from_url(redis_url)
        self._lifetime = lifetime
        self._flight = threading.Lock()

    def close(self) -> None:
        self._cache.close()
        self._pool.closeall()

    def get_uncached(self) -> bytes:
        connection = self._pool.getconn()
        try:
            with connection.cursor() as cursor:
                cursor.execute(TRENDING)
                return json.dumps([{"id": id, "title": title, "views": views} for id, title, views in cursor]).encode()
        finally:
            self._pool.putconn(connection)

    def get_cache_aside(self) -> bytes:
        """Every request that misses runs the query."""
        body: bytes | None = self._cache.get(KEY)
        if body is None:
            body = self.get_uncached()
            self._cache.set(KEY, body, ex=self._lifetime)
        return body

    def get_single_flight(self) -> bytes:
        """The first miss runs the query. Other requests wait for the lock, and then read the cached result."""
        body: bytes | None = self._cache.get(KEY)
        if body is None:
            with self._flight:
                body = self.get_cache_aside()
        return body


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, trending: Callable[[], bytes]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.trending = trending


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        if self.path != "/trending":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = self.server.trending()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Locust records the requests."""


@contextlib.contextmanager
def start_server(trending: Callable[[], bytes]) -> Iterator[str]:
    """Yields the API's URL."""
    with Server(trending) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
