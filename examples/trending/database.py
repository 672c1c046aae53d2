# mypy: disable-error-code="import"
"""A temporary PostgreSQL cluster, and the queries recorded in its log."""

import contextlib
import os
import re
import secrets
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psycopg2
import psycopg2.extras

from fleet_processes import find_free_port

from .processes import START_SECONDS, start_program
from .results import Span

TRENDING = (
    "/* trending */ SELECT id, title, hits FROM posts JOIN ("
    "SELECT post_id, count(*) AS hits FROM views WHERE viewed_at > now() - interval '24 hours' GROUP BY post_id"
    ") AS recent ON post_id = id ORDER BY hits DESC, id LIMIT 10"
)
LOGGED_QUERY = re.compile(r"^([\d.]+) LOG:  duration: ([\d.]+) ms  statement: /\* trending \*/", re.MULTILINE)


class Database:
    def __init__(self, dsn: str, log: Path) -> None:
        self.dsn = dsn
        self._log = log
        # Waiting in Python lets a signal interrupt a long statement.
        psycopg2.extensions.set_wait_callback(psycopg2.extras.wait_select)
        self._connection = psycopg2.connect(dsn)
        self._connection.autocommit = True
        self._cursor = self._connection.cursor()

    def close(self) -> None:
        self._connection.close()

    def fill(self, rows: int) -> None:
        self._cursor.execute(Path(__file__).with_name("schema.sql").read_text(), {"rows": rows})
        self._cursor.execute("VACUUM (FREEZE, ANALYZE) posts, views")

    def get_version(self) -> str:
        return str(self._connection.get_parameter_status("server_version")).split()[0]

    def is_idle(self) -> bool:
        self._cursor.execute("SELECT FROM pg_stat_activity WHERE state = 'active' AND query = %s", [TRENDING])
        return not self._cursor.fetchall()

    def get_queries(self, since: float) -> list[Span]:
        """Returns the finished trending queries that began after the Unix time `since`."""
        logged = ((float(end), float(ms) / 1000) for end, ms in LOGGED_QUERY.findall(self._log.read_text()))
        return sorted(Span(end - seconds, seconds) for end, seconds in logged if end - seconds >= since)


@contextlib.contextmanager
def start_database() -> Iterator[Database]:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])).parent
    user = "postgres" if os.geteuid() == 0 else ""  # PostgreSQL refuses to run as root.
    password, port = secrets.token_hex(), find_free_port()
    with tempfile.TemporaryDirectory(prefix="herdgate-trending-db-") as name:
        directory = Path(name)
        (directory / "password").write_text(password)
        if user:
            shutil.chown(directory / "password", user)
            shutil.chown(directory, user)
        initdb = [str(programs / "initdb"), "--pgdata=data", "--username=demo", "--pwfile=password"]
        initdb += ["--auth=scram-sha-256", "--no-locale", "--no-sync"]
        with start_program(initdb, directory / "initdb.log", user=user) as program:
            program.wait_for_exit(START_SECONDS)
        server = [str(programs / "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        server += ["--fsync=off", "--log_min_duration_statement=0", "--log_line_prefix=%n "]
        dsn = f"host=127.0.0.1 port={port} dbname=postgres user=demo password={password}"
        log = directory / "postgres.log"
        with (
            start_program(server, log, "ready to accept connections", user, stop=signal.SIGQUIT),
            contextlib.closing(Database(dsn, log)) as database,
        ):
            yield database
