"""The processes of a run: Redis and the replicas."""

import asyncio
import re
import signal
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

from . import wire
from .recorder import Recorder

CONFIG = """\
listen: 127.0.0.1:{port}
admin: {{listen: "127.0.0.1:{admin_port}"}}
threads: 2
origin: {{url: "http://127.0.0.1:{origin_port}", response_timeout: 5s, idle_timeout: 1s}}
redis: {{url: "redis://127.0.0.1:{redis_port}", namespace: soak, timeout: 400ms}}
cache: {{max_memory: 16MiB, max_object: 1MiB}}
limits: {{body_timeout: 5s}}
single_flight: {{wait_timeout: 1500ms, lease: 6s, on_timeout: {on_timeout}}}
routes:
  - {{path: /account/*, share: per_user}}
  - {{path: /unlabelled/*, ttl: {ttl}, stale_if_error: 20s}}
"""
# A reload alternates between these. A new ttl empties its route's cache, and the other routes keep their entries.
SETTINGS = [{"on_timeout": "fetch", "ttl": "60s"}, {"on_timeout": "promote", "ttl": "4s"}]
SANITIZER_REPORT = re.compile(r"^.*(?:(?:WARNING|ERROR|FATAL): \w+Sanitizer|runtime error:).*$", re.MULTILINE)


async def wait_until(condition: Callable[[], Awaitable[bool]], seconds: float = 30) -> bool:
    deadline = time.monotonic() + seconds
    while not await condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.1)
    return True


class Port:
    """Stays bound, without listening, so that no other program is given the port while its server is down."""

    def __init__(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((wire.HOST, 0))
        self.number: int = self._socket.getsockname()[1]


def _spawn(command: list[str], log: Path) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)


class Redis:
    def __init__(self, directory: Path) -> None:
        self.port = Port()
        self._directory = directory
        self.process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        command = ["redis-server", "--bind", wire.HOST, "--port", str(self.port.number), "--dir", str(self._directory)]
        command += ["--save", "", "--rdbcompression", "no", "--maxmemory", "48mb", "--maxmemory-policy", "volatile-lru"]
        return _spawn(command, self._directory / "redis.log")

    async def save(self) -> None:
        reader, writer = await asyncio.open_connection(wire.HOST, self.port.number)
        writer.write(b"SAVE\r\n")
        await reader.readline()
        writer.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self, *, empty: bool) -> None:
        if empty:
            (self._directory / "dump.rdb").unlink(missing_ok=True)
        self.process = self._start()


class Replica:
    """One process, from start to exit. A restart creates a new Replica, which need not honour this one's purges."""

    def __init__(self, name: str, binary: Path, directory: Path, peers: dict[str, int], recorder: Recorder) -> None:
        self.name = name
        self.killed = False
        # For each path, the oldest version that the purges completed here still allow.
        self.min_versions: Counter[str] = Counter()
        self.unread_since_purge: set[str] = set()
        self._ports = Port(), Port()
        self.client, self.admin = (wire.Client(port.number) for port in self._ports)
        self._addresses = peers | {"port": self._ports[0].number, "admin_port": self._ports[1].number}
        self._recorder = recorder
        self._reloads = 0
        self._config = directory / f"{name}.yaml"
        self._log = directory / f"{name}.log"
        self._write_config()
        self.process = _spawn([str(binary), "--config", str(self._config)], self._log)

    def _write_config(self) -> None:
        self._config.write_text(CONFIG.format(**self._addresses, **SETTINGS[self._reloads % len(SETTINGS)]))

    async def is_ready(self) -> bool:
        return (await self.admin.send_request("GET", "/readyz", {})).status == 200

    async def get_metrics(self) -> dict[str, float]:
        lines = (await self.admin.send_request("GET", "/metrics", {})).body.decode().splitlines()
        samples = (line.removeprefix("herdgate_").rsplit(" ", 1) for line in lines if line.startswith("herdgate_"))
        return {name: float(value) for name, value in samples}

    async def reload(self) -> None:
        async def is_reloaded() -> bool:
            return self.killed or (await self.get_metrics()).get('reloads_total{result="ok"}') == self._reloads

        self._reloads += 1
        self._write_config()
        self.process.send_signal(signal.SIGHUP)
        if not await wait_until(is_reloaded):
            self._recorder.record_failure("reload", f"{self.name} did not apply its new settings")

    def disconnect(self) -> None:
        self.client.close()
        self.admin.close()

    async def stop(self, stop_signal: signal.Signals) -> None:
        """Sends the signal, and checks the exit status and the log."""

        async def has_ended() -> bool:
            return self.process.poll() is not None

        self.killed = True
        exited_early = await has_ended()
        self.process.send_signal(stop_signal)
        await wait_until(has_ended)
        self.disconnect()
        status = self.process.returncode
        if exited_early or status != (-stop_signal if stop_signal == signal.SIGKILL else 0):
            self._recorder.record_failure(
                "unclean exit", f"{self.name}: status {status} {'before' if exited_early else 'on'} {stop_signal.name}"
            )
        for report in SANITIZER_REPORT.findall(self._log.read_text(errors="replace")):
            self._recorder.record_failure("sanitizer report", f"{self.name}: {report}")


class Fleet:
    """Redis and three replicas, of which the first is never killed."""

    def __init__(self, binary: Path, directory: Path, origin_port: int, recorder: Recorder) -> None:
        self.redis = Redis(directory)
        self.serving: list[Replica] = []
        self._started: list[Replica] = []
        self._setup = binary, directory, {"origin_port": origin_port, "redis_port": self.redis.port.number}, recorder

    async def add_replica(self) -> None:
        replica = Replica(f"replica{len(self._started)}", *self._setup)
        self._started.append(replica)
        if not await wait_until(replica.is_ready):
            raise RuntimeError(f"{replica.name} did not start")
        self.serving.append(replica)

    def close(self) -> None:
        self.redis.kill()
        for replica in self._started:
            replica.process.kill()
            replica.process.wait()
