"""Sends one herd to the slow API directly and one over three herdgate replicas, then leaves them running."""

import argparse
import contextlib
import signal
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException

from api import DATABASE_CONNECTIONS, LIFETIME_SECONDS, QUERY_SECONDS, SlowApi
from fleet_processes import DemoError, start_fleet

HERD_SIZE = 30
REPLICAS = 3
ROW = "  {:<26}{:>12}{:>12}{:>12}"


def send_herd(addresses: list[str]) -> list[float]:
    """Sends all the requests at once, round-robin over `addresses`, and returns their latencies in seconds."""
    start = threading.Barrier(HERD_SIZE, timeout=30)

    def fetch(client: int) -> float:
        address = addresses[client % len(addresses)]
        with contextlib.closing(HTTPConnection(address, timeout=30)) as connection:
            start.wait()
            started_at = time.perf_counter()
            connection.request("GET", "/trending")
            response = connection.getresponse()
            response.read()
            if response.status != 200:
                raise DemoError(f"{address} responded with {response.status} {response.reason}")
            return time.perf_counter() - started_at

    with ThreadPoolExecutor(HERD_SIZE) as pool:
        return list(pool.map(fetch, range(HERD_SIZE)))


def show_herd(label: str, addresses: list[str], api: SlowApi) -> None:
    before = api.fetches
    latencies = send_herd(addresses)
    times = (f"{seconds * 1000:,.0f} ms" for seconds in (statistics.median(latencies), max(latencies)))
    print(ROW.format(label, api.fetches - before, *times), flush=True)


def run_demo(binary: str, api: SlowApi) -> None:
    stopped = threading.Event()
    with start_fleet(binary, api.url, REPLICAS, stopped) as addresses:
        print(f"\nThe example API takes {QUERY_SECONDS * 1000:.0f} ms a query and runs {DATABASE_CONNECTIONS} at once.")
        print(f"{HERD_SIZE} clients request /trending at the same moment:\n")
        print(ROW.format("", "API fetches", "median", "slowest"), flush=True)
        show_herd("directly", [f"127.0.0.1:{api.server_port}"], api)
        show_herd(f"over {REPLICAS} replicas, cold", addresses, api)
        show_herd(f"over {REPLICAS} replicas, cached", addresses, api)
        print(f"\nThe replicas and their Redis are still running, and cache each response for {LIFETIME_SECONDS} s.")
        print("In another terminal, request a new URL from all of them at once. They share one fetch:\n")
        urls = " ".join(f"'http://{address}/trending?page=2'" for address in addresses)
        print(f"  curl --parallel --parallel-immediate --no-progress-meter {urls}\n")
        print("Cache-Status says where a response came from:\n")
        print(f"  curl -i http://{addresses[0]}/trending\n")
        print("Ctrl-C stops them.", flush=True)
        stopped.wait()
        raise DemoError("a replica or Redis stopped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the herdgate binary")
    binary = parser.parse_args().binary
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    api = SlowApi()
    threading.Thread(target=api.serve_forever, daemon=True).start()
    try:
        run_demo(binary, api)
    except (DemoError, HTTPException, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
