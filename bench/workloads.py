"""The workload definitions. The origin's side of each path is in config/origin.conf."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from setups import Setup

KIB, MIB = 2**10, 2**20
HERDGATE_ONLY = ("herdgate",)
WITH_REDIS = ("herdgate-redis",)
FASTEST = (*HERDGATE_ONLY, "haproxy", "nginx")
PROXIES = (*FASTEST, "varnish")


class Outcome(Enum):
    """What the server must do with each request for the measurement to count."""

    HIT = auto()  # Respond without the origin.
    PASS = auto()  # Fetch it and store nothing.
    MISS = auto()  # Fetch it and store it; every request has a new key.
    WRITE = auto()  # Forward it and purge its URL, which is new each time.
    UPLOAD = auto()  # Forward it with its body.
    PURGE = auto()  # On the admin listener: purge a new URL, tag or prefix.


@dataclass(frozen=True)
class Workload:
    title: str
    path: str
    body_bytes: int
    outcome: Outcome
    connections: int = 64
    servers: tuple[str, ...] = FASTEST
    target: float | None = None  # The minimum ratio of the best peer's CPU to herdgate's.
    setup: Setup = Setup()
    headers: tuple[tuple[str, str], ...] = ()
    keys: int = 0  # The number of keys that are stored first, and then requested round-robin.
    mixed_sizes: tuple[int, ...] = ()  # Each request draws its body's size from these.
    upload_bytes: int = 0
    min_seconds: int = 1

    def get_file_sizes(self) -> dict[str, int]:
        """The size of each file that the origin needs."""
        return {f"{self.path}/{size}": size for size in self.mixed_sizes} or {self.path: self.body_bytes}


BROWSER = (
    ("User-Agent", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0 Safari/537.36"),
    ("Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8"),
    ("Accept-Encoding", "gzip, deflate, br, zstd"),
    ("Accept-Language", "en-GB,en;q=0.9,de;q=0.8"),
    ("Referer", "https://bench.test/catalogue/shoes?page=2"),
    ("Sec-Ch-Ua", '"Chromium";v="130", "Not?A_Brand";v="99"'),
    ("Sec-Ch-Ua-Mobile", "?0"),
    ("Sec-Ch-Ua-Platform", '"Linux"'),
    ("Sec-Fetch-Dest", "document"),
    ("Sec-Fetch-Mode", "navigate"),
    ("Sec-Fetch-Site", "same-origin"),
    ("Upgrade-Insecure-Requests", "1"),
    ("Cookie", "; ".join(f"{name}={'0123456789abcdef' * 4}" for name in ("session", "csrf", "cart", "_ga", "consent"))),
)
MANY_CONNECTIONS = 10_000
MANY_CONNECTIONS_SETUP = Setup(max_connections=MANY_CONNECTIONS + 400)

HIT = Workload("1 KiB hit", "/hit/1k", KIB, Outcome.HIT)
LARGE_HIT = Workload("64 KiB hit", "/hit/large/64k", 64 * KIB, Outcome.HIT)
PASS = Workload("Uncached pass", "/pass/1k", KIB, Outcome.PASS)
MISS = Workload("Miss and store", "/miss/1k", KIB, Outcome.MISS)

# Each name is a region of docs/performance.md.
CORE_LOADS = {
    "hit-1k": [replace(HIT, servers=(*PROXIES, "floor"), target=1.2)],
    "hit-64k": [replace(LARGE_HIT, servers=(*PROXIES, "floor"), target=1.3)],
    "pass": [replace(PASS, servers=PROXIES, target=1.2)],
    "miss": [replace(MISS, servers=PROXIES, target=1.2)],
}
WIDE_LOADS = {
    "bodies": [
        Workload("100 B hit", "/hit/100", 100, Outcome.HIT),
        Workload("1 MB hit", "/hit/large/1m", 10**6, Outcome.HIT, 16),
        Workload("100 MB hit", "/hit/large/100m", 10**8, Outcome.HIT, 1, setup=Setup(512, 128), min_seconds=2),
        Workload("1 MB miss", "/miss/1m", 10**6, Outcome.MISS, 16),
    ],
    "connections": [
        replace(HIT, title="1 connection", connections=1),
        replace(
            HIT, title="10,000 connections", connections=MANY_CONNECTIONS, setup=MANY_CONNECTIONS_SETUP, min_seconds=3
        ),
        replace(HIT, title="A connection per request", headers=(("Connection", "close"),)),
    ],
    "browser": [
        replace(
            HIT,
            title="Browser headers",
            path="/plain/1k",
            headers=BROWSER,
            setup=Setup(ttl=True),
            servers=(*HERDGATE_ONLY, "nginx"),
        )
    ],
    "routes": [
        replace(HIT, title=f"{count} routes", path=f"/api/resource{count}/7/1k", setup=Setup(routes=count))
        for count in (50, 500)
    ],
    "variants": [
        replace(
            HIT,
            title=f"{count:,} variants",
            path="/hit/vary/1k",
            headers=(("Referer", "/"),),
            setup=Setup(variants=count),
        )
        for count in (500, 5000)
    ],
    "threads": [replace(HIT, title="Two workers", setup=Setup(threads=2))],
    "tls": [
        replace(hit, title=f"{hit.title} over TLS", connections=16, setup=Setup(tls=True)) for hit in (HIT, LARGE_HIT)
    ],
    "unix": [replace(PASS, title="Pass to a Unix socket", setup=Setup(unix_origin=True))],
    "upload": [Workload("64 KiB upload", "/upload/64k", 0, Outcome.UPLOAD, upload_bytes=64 * KIB)],
    "access-log": [replace(HIT, title="1 KiB hit, logged", setup=Setup(access_log=True), servers=HERDGATE_ONLY)],
    "redis": [
        replace(HIT, title="Hit in memory", servers=WITH_REDIS),
        replace(HIT, title="Hit in Redis", servers=WITH_REDIS, keys=10_000, setup=Setup(1, 1)),
        replace(MISS, servers=WITH_REDIS),
    ],
}
