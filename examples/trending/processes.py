"""Runs the demo's programs so that none outlives it."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fleet_processes import DemoError

POLL_SECONDS = 0.2
START_SECONDS = 60
STOP_SECONDS = 10


@dataclass(frozen=True)
class Program:
    process: subprocess.Popen[bytes]
    log: Path

    def make_error(self, description: str) -> DemoError:
        return DemoError(f"{self.log.stem} {description}. Its log ends:\n{self.log.read_text()[-2000:]}")

    def wait_until(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if self.process.poll() is not None:
                raise self.make_error(f"exited with {self.process.returncode}")
            if time.monotonic() > deadline:
                raise self.make_error(f"timed out after {seconds:.0f} s")
            time.sleep(POLL_SECONDS)

    def wait_for_exit(self, seconds: float) -> None:
        self.wait_until(lambda: self.process.poll() == 0, seconds)


@contextlib.contextmanager
def start_program(
    command: list[str], log: Path, ready: str = "", user: str = "", stop: signal.Signals = signal.SIGTERM
) -> Iterator[Program]:
    """Runs `command` in the directory of `log`, and waits for `ready` in the log."""
    # The kernel sends `stop` even if this process is killed by SIGKILL.
    wrapper = ["setpriv", "--pdeathsig", stop.name.removeprefix("SIG")]
    if user:
        wrapper += ["--reuid", user, "--regid", user, "--init-groups"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HERDGATE_", "LOCUST_"))}
    with log.open("w") as output:
        process = subprocess.Popen(
            wrapper + command,
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        program = Program(process, log)
        program.wait_until(lambda: ready in log.read_text(), START_SECONDS)
        yield program
    finally:
        process.send_signal(stop)
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
