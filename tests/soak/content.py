"""The origin's resources. A body is derived from its ETag, so a client can verify every byte of any range."""

import functools
import hashlib
import random
from dataclasses import dataclass

KIB = 1024
GROUPS = 8
USERS = [f"user{number}" for number in range(6)]
LANGUAGES = ["de", "en", "fr"]
LIFETIMES = [
    "max-age=1",
    "max-age=3",
    "max-age=2, stale-while-revalidate=30",
    "max-age=2, stale-if-error=30",
    "max-age=120",
    "max-age=120, stale-while-revalidate=30, stale-if-error=30",
]


@dataclass(frozen=True)
class Kind:
    name: str
    keys: int
    weight: int
    is_per_user: bool
    cache_control: str  # {} stands for one of LIFETIMES.
    sizes: tuple[int, int] = (200, 96 * KIB)


# Together these are about twice the cache. The routes in servers.py have the same names.
KINDS = [
    Kind("public", 400, 45, False, "public, {}"),
    Kind("large", 12, 7, False, "public, {}", (260 * KIB, 800 * KIB)),
    Kind("oversize", 2, 1, False, "public, {}", (1100 * KIB, 1400 * KIB)),
    Kind("account", 60, 20, True, "private, {}"),
    Kind("session", 40, 8, True, "{}"),
    Kind("unlabelled", 40, 8, True, ""),
    Kind("private", 20, 5, True, "private, {}"),
]
# Each cold key is requested once and never changes, which exposes memory that is retained for every key.
COLD = Kind("cold", 10**12, 6, False, "public, {}")


@dataclass(frozen=True)
class Resource:
    path: str
    prefix: str
    tag: str
    is_per_user: bool
    cache_control: str
    size: int
    chunked: bool
    varies: bool

    def make_etag(self, version: int, user: str, language: str) -> str:
        """Returns the ETag, which identifies one representation."""
        return f'"{version}:{self.path}:{user if self.is_per_user else ""}:{language if self.varies else ""}"'

    def get_body(self, etag: str) -> bytes:
        return _generate_body(etag, self.size + parse_version(etag) % 100)


def parse_version(etag: str) -> int:
    return int(etag[1:].partition(":")[0])


@functools.lru_cache(maxsize=512)
def _generate_body(etag: str, size: int) -> bytes:
    return etag.encode() + hashlib.shake_128(etag.encode()).digest(size - len(etag))


def _make_resource(kind: Kind, number: int) -> Resource:
    rng = random.Random(f"{kind.name}{number}")
    prefix = f"/{kind.name}/{number % GROUPS}/"
    min_size, max_size = kind.sizes
    return Resource(
        path=f"{prefix}{number}",
        prefix=prefix,
        tag=f"tag{number % 37}",
        is_per_user=kind.is_per_user,
        cache_control=kind.cache_control.format(rng.choice(LIFETIMES)),
        size=min_size + int((max_size - min_size) * rng.random() ** 2),
        chunked=rng.random() < 0.3,
        varies=rng.random() < 0.25,
    )


RESOURCES = {
    each.path: each for kind in KINDS for each in (_make_resource(kind, number) for number in range(kind.keys))
}


def find_resource(path: str) -> Resource:
    return RESOURCES.get(path) or _make_resource(COLD, int(path.rpartition("/")[2]))


def pick_resource(rng: random.Random) -> Resource:
    """Favours the low numbers of each kind."""
    kinds = [*KINDS, COLD]
    kind = rng.choices(kinds, [each.weight for each in kinds])[0]
    number = int(kind.keys * rng.random() ** 3)
    return find_resource(f"/{kind.name}/{number % GROUPS}/{number}")
