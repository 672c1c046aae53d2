"""Serves /trending in four scenarios under the same load, and writes a chart and a table of what users saw."""

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from fleet_processes import DemoError

from .chart import draw_chart
from .database import start_database
from .results import USERS
from .scenarios import FLEET, SCENARIOS, SINGLE_FLIGHT, Trial
from .table import format_results, format_targets, replace_region

ROOT = Path(__file__).resolve().parents[2]
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="examples/trending/run", description=__doc__)
    parser.add_argument("--expiries", type=int, default=3, help="expiries to watch in each scenario (default: 3)")
    parser.add_argument("--rows", type=int, default=5_000_000, help="rows of views (default: 5000000)")
    parser.add_argument("--lifetime", type=int, default=20, help="a response's lifetime in seconds (default: 20)")
    parser.add_argument("--binary", type=Path, help="the herdgate to run (default: build the release)")
    parser.add_argument("--output", type=Path, help="a directory for the chart and table (default: update the docs)")
    options = parser.parse_args()
    for name, minimum in {"expiries": 1, "rows": 1000, "lifetime": 3}.items():
        if getattr(options, name) < minimum:
            parser.error(f"--{name} must be at least {minimum}")
    if options.binary and not (options.binary.is_file() and os.access(options.binary, os.X_OK)):
        parser.error(f"--binary: {options.binary} is not an executable file")
    return options


def log_info(message: str) -> None:
    print(f"==> {message}", file=sys.stderr)


def build_herdgate() -> Path:
    script = "set -e; source scripts/lib.sh; install_build_packages; build_herdgate"
    subprocess.run(["bash", "-c", script], cwd=ROOT, check=True)
    return ROOT / "build/release/herdgate"


def describe_run(options: argparse.Namespace, postgres: str) -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return (
        f"From `examples/trending/run --expiries {options.expiries} --rows {options.rows} "
        f"--lifetime {options.lifetime}`, with {USERS} users and PostgreSQL {postgres}.\n"
        f"All the programs share {len(os.sched_getaffinity(0))} cores ({model[1] if model else os.uname().machine})."
    )


def run_demo(options: argparse.Namespace) -> None:
    binary = options.binary.resolve() if options.binary else build_herdgate()
    directory = options.output or ROOT / "docs/images"
    directory.mkdir(parents=True, exist_ok=True)
    results = {}
    log_info(f"Starting PostgreSQL and loading {options.rows:,} views")
    with start_database() as database:
        database.fill(options.rows)
        method = describe_run(options, database.get_version())
        for scenario in SCENARIOS:
            log_info(scenario.name)
            results[scenario.name] = Trial(database, binary, options.lifetime, options.expiries).measure(scenario)
    targets = format_targets(results[FLEET.name], results[SINGLE_FLIGHT.name])
    summary = f"{format_results(list(results.values()))}\n\n{targets}\n\n{method}\n"
    print(summary)
    (directory / "stampede.svg").write_text(draw_chart(list(results.values())))
    if options.output:
        page = directory / "stampede.md"
        page.write_text(summary)
    else:
        page = Path(__file__).with_name("README.md")
        replace_region(page, f"\n![Latency over time, four scenarios](../../docs/images/stampede.svg)\n\n{summary}\n")
    log_info(f"Wrote {directory / 'stampede.svg'} and {page}")


def handle_stop_signal(number: int, _frame: object) -> None:
    """Raises SystemExit, and ignores further signals so that they cannot interrupt the clean-up."""
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> None:
    options = parse_options()
    for stop in STOP_SIGNALS:
        signal.signal(stop, handle_stop_signal)
    try:
        run_demo(options)
    except (DemoError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
