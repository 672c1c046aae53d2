"""Starts each server on loopback from its file in config/, pinned to one core, and reads its CPU time."""

import contextlib
import os
import re
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from string import Template

from setups import Setup

CONFIGS = Path(__file__).parent / "config"
HOST = "bench.test"
TIMEOUT_SECONDS = 10


class BenchError(Exception):
    """A failure that invalidates a measurement."""


FAILURES = (BenchError, HTTPException, OSError, subprocess.SubprocessError)


class ConfigTemplate(Template):
    delimiter = "@"  # nginx and herdgate both have their own use for $.


@dataclass(frozen=True)
class Program:
    config: str | None
    command: tuple[str, ...]  # The config's path is added at the end. Arguments are templates, as the config is.
    version_flag: str = "-v"
    parent_directory: str | None = "/dev/shm"
    setup: Setup = Setup()

    @property
    def uses_redis(self) -> bool:
        return "--redis" in self.command

    def get_version(self) -> str:
        output = subprocess.check_output([self.command[0], self.version_flag], stderr=subprocess.STDOUT, text=True)
        return output.splitlines()[0].split(" - ")[0]


NGINX = ("nginx", "-e", "stderr", "-p", ".", "-c")
ORIGIN = Program("origin.conf", NGINX)
REDIS = Program("redis.conf", ("redis-server",))
# The log records that Varnish would write for each request. The other servers log nothing.
VARNISH_TAGS = (
    *(side + part for side in ("Req", "Bereq") for part in ("Method", "URL", "Protocol", "Header", "Unset", "Acct")),
    *(side + part for side in ("Resp", "Beresp") for part in ("Protocol", "Status", "Reason", "Header", "Unset")),
    *("Begin", "End", "Link", "Timestamp", "ReqStart", "VCL_call", "VCL_return", "VCL_use", "Hit", "Filters"),
    *("BackendOpen", "BackendClose", "TTL", "Storage", "Fetch_Body", "Length"),
)


def make_varnish(threads: int, *extra_arguments: str) -> Program:
    """Varnish loads compiled VCL from its directory, so it cannot use /dev/shm, which may be mounted noexec."""
    command = (
        *("varnishd", "-F", "-j", "none", "-T", "none", "-a", "127.0.0.1:@port", "-n", "@directory/work"),
        *("-s", "malloc,@{cache_mib}m", "-p", "thread_pools=1", "-p", f"thread_pool_min={threads}"),
        *("-p", "timeout_idle=600", "-p", "listen_depth=4096", "-p", "vsl_space=1m"),
        *("-p", "vsl_mask=" + ",".join(f"-{tag}" for tag in VARNISH_TAGS), *extra_arguments, "-f"),
    )
    return Program("varnish.vcl", command, "-V", parent_directory=None)


PEERS = {
    "haproxy": Program("haproxy.cfg", ("haproxy", "-db", "-f")),
    "nginx": Program("nginx.conf", NGINX),
    "varnish": make_varnish(200),
}


def make_herdgate(binary: Path, *, with_redis: bool = False) -> Program:
    redis = ("--redis", "redis://127.0.0.1:@redis_port", "--namespace", "bench") if with_redis else ()
    return Program("herdgate.yaml", (str(binary), *redis, "--config"), "--version")


def make_floor(binary: Path, body_bytes: int) -> Program:
    return Program(None, (str(binary), "@port", str(body_bytes)))


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    directory: Path
    admin_port: int
    tls: bool = False

    def make_connection(self) -> HTTPConnection:
        if not self.tls:
            return HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)
        tls_context = ssl.create_default_context(cafile=self.directory / "cert.pem")
        return HTTPSConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS, context=tls_context)

    def get(self, target: str, headers: Iterable[tuple[str, str]] = ()) -> bytes:
        with contextlib.closing(self.make_connection()) as connection:
            return send_get(connection, target, headers)

    def get_metric(self, name: str) -> int:
        """Returns the value of the unlabelled metric herdgate_`name`."""
        metrics = replace(self, port=self.admin_port, tls=False).get("/metrics", [("Host", "localhost")]).decode()
        if found := re.search(rf"^herdgate_{name} (\d+)$", metrics, re.MULTILINE):
            return int(found[1])
        raise BenchError(f"there is no metric herdgate_{name}")

    def _read_proc_files(self, pattern: str) -> Iterator[str]:
        """Yields the text of each file matching /proc/PID/`pattern`, for every process in the server's session."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                if os.getsid(int(process.name)) == self.pid:
                    yield from (file.read_text() for file in process.glob(pattern))

    def get_cpu_seconds(self) -> float:
        """User and system time of every thread of every process."""
        return sum(int(text.split()[0]) for text in self._read_proc_files("task/*/schedstat")) / 1e9

    def read_proc_kib(self, file: str, *fields: str) -> int:
        line = re.compile(rf"^(?:{'|'.join(fields)}):\s+(\d+) kB$", re.MULTILINE)
        return sum(int(size) for text in self._read_proc_files(file) for size in line.findall(text))

    def get_memory_kib(self) -> float:
        """Anonymous and shared memory, and nginx's cache files, which are on tmpfs."""
        # A name with a suffix is that of a file still being written, which is about to be renamed.
        files = sum(file.stat().st_blocks for file in self.directory.glob("cache/*") if not file.suffix) / 2
        return self.read_proc_kib("smaps_rollup", "Pss_Anon", "Pss_Shmem") + files


def send_get(connection: HTTPConnection, target: str, headers: Iterable[tuple[str, str]] = ()) -> bytes:
    """Sends the same headers as wrk does, so that both request the same entry."""
    connection.putrequest("GET", target, skip_host=True, skip_accept_encoding=True)
    for name, value in {"Host": HOST, **dict(headers)}.items():
        connection.putheader(name, value)
    connection.endheaders()
    response = connection.getresponse()
    if response.status != 200:
        raise BenchError(f"GET {target} returned status {response.status}")
    return response.read()


def pin_command(cores: int | str, *command: str) -> list[str]:
    return ["taskset", "--cpu-list", str(cores), *command]


def find_free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def wait_until(condition: Callable[[], bool], description: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"timed out waiting for {description}")
        time.sleep(0.005)


def wait_until_listening(process: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise BenchError(f"the server did not start:\n{log.read_text()}")


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def start_program(program: Program, core: int | str, **settings: int | str) -> Iterator[Server]:
    """Runs the program in a new directory, with `settings` filled into its config."""
    with tempfile.TemporaryDirectory(prefix="herdgate-bench-", dir=program.parent_directory) as name:
        directory, (port, admin_port) = Path(name), find_free_ports()
        directory.chmod(0o755)  # Started by root, nginx's workers run as another user.
        log, origin = directory / "log", settings.get("origin", f"127.0.0.1:{settings.get('origin_port')}")
        values = {**settings, "port": port, "admin_port": admin_port, "directory": directory}
        setup_values = program.setup.get_template_values(directory, str(origin))

        def expand_template(text: str) -> str:
            return ConfigTemplate(text).substitute({**values, **setup_values})

        program.setup.write_files(directory)
        arguments = [expand_template(argument) for argument in program.command[1:]]
        if program.config:
            (directory / program.config).write_text(expand_template((CONFIGS / program.config).read_text()))
            arguments.append(str(directory / program.config))
        with log.open("wb") as output:
            command = pin_command(core, program.command[0], *arguments)
            process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output, start_new_session=True)
        try:
            wait_until_listening(process, port, log)
            yield Server(process.pid, port, directory, admin_port, program.setup.tls)
        finally:
            stop(process)


@contextlib.contextmanager
def start_replicas(program: Program, count: int, core: int, redis: Server, origin_port: int) -> Iterator[list[Server]]:
    """Fails unless every replica is connected to Redis, both before and after."""
    with contextlib.ExitStack() as stack:
        replicas = [
            stack.enter_context(start_program(program, core, origin_port=origin_port, redis_port=redis.port))
            for _ in range(count)
        ]
        wait_until(lambda: all(each.get_metric("redis_up") for each in replicas), "the replicas to reach Redis")
        yield replicas
        if not all(each.get_metric("redis_up") for each in replicas):
            raise BenchError("a replica lost Redis")
