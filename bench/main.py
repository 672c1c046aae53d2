"""Measures herdgate beside its peers on loopback, and writes the tables and charts of docs/performance.md."""

import argparse
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from page import publish_region
from sections import GROUPS, SECTIONS, Run
from servers import FAILURES, PEERS

ROOT = Path(__file__).resolve().parent.parent
SERVERS = ["herdgate", "herdgate-redis", *PEERS, "floor"]


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    listed = "; ".join(f"{group} ({', '.join(names)})" for group, names in GROUPS.items())
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"groups or workloads: {listed}; purge (default: core wide)")
    add("--rounds", type=parse_positive_int, default=3, help="measurements of each server (default: 3)")
    add("--seconds", type=parse_positive_int, default=2, help="length of each measurement (default: 2)")
    add(
        "--entries",
        type=parse_positive_int,
        default=1_000_000,
        help="entries with the tag that purge invalidates (default: %(default)s)",
    )
    add("--trace", type=parse_positive_int, default=200_000, help="requests in zipf's trace (default: %(default)s)")
    add("--binary", type=Path, help="a herdgate to measure, instead of building one")
    add("--page", type=Path, default=ROOT / "docs/performance.md", help="the page to write, with images/ beside it")
    add("--print", action="store_true", help="print the tables and write nothing")
    add("--servers", help=f"only these of {','.join(SERVERS)} under wrk; implies --print")
    add("--baseline", type=Path, help="another herdgate, to measure in rotation with the servers; implies --print")
    options = parser.parse_args()
    options.print = options.print or options.servers or options.baseline
    options.servers = options.servers.split(",") if options.servers else SERVERS
    for chosen, known in ((options.names, [*GROUPS, *SECTIONS]), (options.servers, SERVERS)):
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"there is no '{unknown[0]}'; choose from {', '.join(known)}")
    for file in (options.binary, options.baseline, None if options.print else options.page):
        if file and not file.is_file():
            parser.error(f"there is no file {file}")
    options.names = list(dict.fromkeys(each for name in options.names or GROUPS for each in GROUPS.get(name, [name])))
    return options


def build_herdgate() -> Path:
    subprocess.run([ROOT / "scripts/run", "--version"], stdout=subprocess.DEVNULL, check=True)
    return ROOT / "build/release/herdgate"


def build_floor() -> Path:
    source, binary = ROOT / "bench/floor.cpp", ROOT / "build/bench/floor"
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(parents=True, exist_ok=True)
        compiler = os.environ.get("CXX", "g++")
        subprocess.run([compiler, "-std=c++23", "-O2", "-Wall", source, "-o", binary], check=True)
    return binary


def prepare_run(options: argparse.Namespace) -> Run:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("error: two cores are needed: one for the server, and one for wrk and the origin")
    binary, floor = (options.binary or build_herdgate()).resolve(), build_floor()
    max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    os.sched_setaffinity(0, {cores[1]})
    return Run(options, binary, floor, cores[0], cores[1])


def run_section(run: Run, name: str) -> None:
    start, earlier = time.monotonic(), len(run.failures)
    with run.record_failures(name):
        region = SECTIONS[name](run)
        region.blocks += [f"Failed: {failure}" for failure in run.failures[earlier:]]
        print(f"\n## {name}\n\n{region.text()}\n", flush=True)
        if not run.options.print:
            publish_region(run.options.page, name, region, run.describe_provenance())
    print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


def main() -> None:
    options = parse_options()
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        run = prepare_run(options)
    except FAILURES as error:
        sys.exit(f"error: {error}")
    for name in options.names:
        run_section(run, name)
    if run.failures:
        sys.exit("\n".join(f"error: {failure}" for failure in run.failures))


if __name__ == "__main__":
    main()
