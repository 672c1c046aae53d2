"""A herd for one new key: the origin is held until every client waits, and then released."""

import contextlib
import secrets
import socket
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from servers import TIMEOUT_SECONDS, BenchError, Server, wait_until

BODY = b"x" * 1024
RESPONSE = (
    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: public, max-age=3600\r\n"
    b"Connection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
)
SO_TIMESTAMPNS = 35  # Linux's; the socket module has no name for it.
TIMESPEC = struct.Struct("ll")


@dataclass(frozen=True)
class Fleet:
    origin: socket.socket  # A listening socket. Only Herd.release sends a response.
    replicas: Sequence[Server]
    get_waiter_count: Callable[[], int]  # Returns a counter that increases by one for each new waiter.


def read_arrival_time_ns(client: socket.socket) -> int:
    """Reads a whole response and returns the kernel's receive timestamp of its last bytes."""
    response = b""
    timestamps: list[tuple[int, int, bytes]] = []
    while len(response.partition(b"\r\n\r\n")[2]) < len(BODY):
        part, timestamps, _, _ = client.recvmsg(65536, socket.CMSG_SPACE(TIMESPEC.size))
        response += part
        if not part or not response.startswith(b"HTTP/1.1 200"[: len(response)]):
            raise BenchError(f"a client received {response[:80]!r}")
    if response.partition(b"\r\n\r\n")[2] != BODY:
        raise BenchError("the body differs from the origin's")
    if not timestamps:
        raise BenchError("the kernel provided no receive timestamp")
    seconds, nanoseconds = TIMESPEC.unpack(timestamps[0][2])
    return int(seconds * 10**9 + nanoseconds)


@dataclass(frozen=True)
class Herd:
    clients: list[socket.socket]
    fetch: socket.socket

    def release(self) -> list[float]:
        """Sends the origin's response, and returns each client's latency from that moment in milliseconds."""
        time.sleep(0.02)  # A replica counts a waiter before its `acquire` call reaches Redis.
        released = time.time_ns()
        self.fetch.sendall(RESPONSE)
        # Reading now would compete with the servers. The kernel retains the timestamps.
        time.sleep(0.03 + len(self.clients) * 0.0003)
        return [(read_arrival_time_ns(client) - released) / 1e6 for client in self.clients]


def connect(replica: Server) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", replica.port), TIMEOUT_SECONDS)
    client.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    return client


def check_no_other_fetch(origin: socket.socket) -> None:
    origin.settimeout(0)
    with contextlib.suppress(BlockingIOError), origin.accept()[0]:
        raise BenchError("a herd caused a second fetch")


@contextlib.contextmanager
def hold_herd(fleet: Fleet, waiters: int, *, leader_first: bool = True) -> Iterator[Herd]:
    """Connects `waiters` + 1 clients, round-robin over the replicas. With `leader_first`, client 0 is the leader."""
    request = f"GET /herd/{secrets.token_hex(8)} HTTP/1.1\r\nHost: bench.test\r\n\r\n".encode()
    before, early = fleet.get_waiter_count(), 1 if leader_first else waiters + 1
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(fleet.replicas[i % len(fleet.replicas)])) for i in range(waiters + 1)]
        for client in clients[:early]:
            client.sendall(request)
        fleet.origin.settimeout(TIMEOUT_SECONDS)
        fetch = stack.enter_context(fleet.origin.accept()[0])
        fetch.settimeout(TIMEOUT_SECONDS)
        fetch.recv(65536)
        for client in clients[early:]:
            client.sendall(request)
        wait_until(lambda: fleet.get_waiter_count() - before == waiters, f"{waiters} clients to be waiting")
        yield Herd(clients, fetch)
        check_no_other_fetch(fleet.origin)
