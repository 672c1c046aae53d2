"""Usage: python3 bench/instructions.py HERDGATE...

Counts the user-space instructions of a 1 KiB hit with callgrind. It needs no idle core, and repeats within about 2%.
It is the difference between two runs with different request counts, which cancels start-up and shutdown.
"""

import http.client
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BODY = b"x" * 1024
REQUEST_COUNTS = (1_000, 11_000)
TIMEOUT_SECONDS = 60
WORKLOADS: dict[str, dict[str, str]] = {"anonymous": {}, "with a credential": {"Authorization": "Bearer " + "t" * 40}}


class OriginHandler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.send_header("Cache-Control", "max-age=3600")
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY)


def read_port(process: subprocess.Popen[str]) -> int:
    for line in process.stderr or ():
        if match := re.search(r"listening on \S+:(\d+)", line):
            return int(match[1])
    sys.exit("error: herdgate exited before it listened")


def send_requests(port: int, headers: dict[str, str], request_count: int) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)
    for index in range(request_count):
        connection.request("GET", "/item", headers=headers)
        response = connection.getresponse()
        cache_status = response.getheader("Cache-Status", "")
        if response.read() != BODY or (index > 0 and "; hit" not in cache_status):
            sys.exit(f"error: request {index} was not a hit: status {response.status}, Cache-Status {cache_status}")
    connection.close()


def count_instructions(binary: str, origin_port: int, headers: dict[str, str], request_count: int) -> int:
    with tempfile.TemporaryDirectory() as directory:
        profile, config = Path(directory, "callgrind.out"), Path(directory, "herdgate.yaml")
        config.write_text("threads: 1\ndefaults: {share: per_user}\n")
        command = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}", binary]
        command += ["--config", str(config), "--origin", f"http://127.0.0.1:{origin_port}"]
        command += ["--listen", "127.0.0.1:0", "--admin", "off"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                send_requests(read_port(process), headers, request_count)
            finally:
                process.terminate()
        return int(re.findall(r"(?m)^summary: (\d+)", profile.read_text())[0])


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    origin = ThreadingHTTPServer(("127.0.0.1", 0), OriginHandler)
    threading.Thread(target=origin.serve_forever, daemon=True).start()
    for binary in sys.argv[1:]:
        for name, headers in WORKLOADS.items():
            low, high = (count_instructions(binary, origin.server_port, headers, count) for count in REQUEST_COUNTS)
            per_hit = (high - low) / (REQUEST_COUNTS[1] - REQUEST_COUNTS[0])
            print(f"{binary}, {name}: {per_hit:.0f} instructions per hit", flush=True)


if __name__ == "__main__":
    main()
