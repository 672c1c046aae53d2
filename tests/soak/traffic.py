"""The clients: reads, writes and purges at a steady rate, and the verification of each response."""

import asyncio
import json
import random
import re
import time
from dataclasses import dataclass

from . import content, wire
from .origin import Origin
from .recorder import Recorder
from .servers import Fleet, Replica

TICK = 0.02
ACTIONS_PER_TICK = 5
MAX_OPEN = 400
HERD_SIZE = 12


@dataclass(frozen=True)
class Read:
    resource: content.Resource
    user: str
    language: str
    method: str = "GET"
    part: range | None = None
    cached_etag: str = ""  # The ETag of the client's cached copy.

    def get_fields(self) -> wire.Fields:
        by_cookie = content.USERS.index(self.user) % 3 > 0
        fields = {"Cookie": f"id={self.user}"} if by_cookie else {"Authorization": f"Bearer {self.user}"}
        fields["Accept-Language"] = self.language
        if self.part:
            fields["Range"] = f"bytes={self.part.start}-{self.part.stop - 1}"
        if self.cached_etag:
            fields["If-None-Match"] = self.cached_etag
        return fields

    def find_mismatch(self, response: wire.Response, etag: str) -> str:
        """Describes how a complete or partial `response` differs from the representation `etag`, or returns ''."""
        if response.status == 304:
            return "" if etag == self.cached_etag else f"a 304 to a client that holds {self.cached_etag or 'nothing'}"
        body = self.resource.get_body(etag)
        if response.status == 206:
            if not self.part:
                return "a range that was not requested"
            if response.fields.get("content-range") != f"bytes {self.part.start}-{self.part.stop - 1}/{len(body)}":
                return f"a Content-Range other than {self.part}"
            body = body[self.part.start : self.part.stop]
        if int(response.fields.get("content-length", len(body))) != len(body):
            return f"the length should be {len(body)}"
        if not body.startswith(response.body):
            return f"an unexpected body, which begins {bytes(response.body[:60])!r}"
        if self.method == "GET" and not response.connection_error and len(response.body) != len(body):
            return f"the body ended cleanly at {len(response.body)} of {len(body)} bytes"
        return ""


def _parse_source(cache_status: str) -> str:
    sources = {"detail=stale": "stale", "detail=redis": "from Redis", "; hit": "hit", "collapsed": "collapsed"}
    return next((name for token, name in sources.items() if token in cache_status), "fetched")


def _describe_exchange(replica: Replica, request: str, started_at: float, response: wire.Response) -> str:
    return (
        f"{replica.name} {request} after {time.monotonic() - started_at:.3f} s: "
        f"{response.status} {response.fields}, {len(response.body)} bytes {response.connection_error}"
    )


class Traffic:
    def __init__(self, fleet: Fleet, origin: Origin, recorder: Recorder, rng: random.Random) -> None:
        self._fleet = fleet
        self._origin = origin
        self._recorder = recorder
        self._rng = rng

    async def run(self, deadline: float) -> None:
        """Sends at a fixed rate regardless of latency, up to MAX_OPEN actions at once."""
        actions = {self._read: 950, self._abandon: 15, self._send_herd: 15, self._purge: 12, self._write: 8}
        semaphore = asyncio.Semaphore(MAX_OPEN)
        async with asyncio.TaskGroup() as tasks:
            while time.monotonic() < deadline:
                for action in self._rng.choices(list(actions), list(actions.values()), k=ACTIONS_PER_TICK):
                    await semaphore.acquire()
                    task = tasks.create_task(action(self._pick_replica(), content.pick_resource(self._rng)))
                    task.add_done_callback(lambda _: semaphore.release())
                await asyncio.sleep(TICK)

    def _pick_replica(self) -> Replica:
        return self._rng.choice(self._fleet.serving)

    def _pick_read(self, resource: content.Resource) -> Read:
        identity = resource, self._rng.choice(content.USERS), self._rng.choice(content.LANGUAGES)
        sample = self._rng.random()
        if sample < 0.1:
            return Read(*identity, part=range(*sorted(self._rng.sample(range(resource.size), 2))))
        if sample < 0.13:
            return Read(*identity, method="HEAD")
        if sample < 0.2:
            version = max(0, self._origin.versions[resource.path] - self._rng.randint(0, 1))
            return Read(*identity, cached_etag=resource.make_etag(version, *identity[1:]))
        return Read(*identity)

    async def _read(self, replica: Replica, resource: content.Resource) -> None:
        read, path = self._pick_read(resource), resource.path
        min_version, is_first, started_at = (
            replica.min_versions[path],
            path in replica.unread_since_purge,
            time.monotonic(),
        )
        replica.unread_since_purge.discard(path)
        response = await replica.client.send_request(read.method, path, read.get_fields())
        description = _describe_exchange(replica, f"{read.method} {path} {read.get_fields()}", started_at, response)
        if not self._verify_response(read, response, min_version, description):
            self._record_failed_request(replica, path, started_at, description)
            return
        counts = self._recorder.counts
        counts[{206: "range", 304: "not modified"}.get(response.status, "full" if response.body else "head")] += 1
        counts[_parse_source(response.fields.get("cache-status", ""))] += 1
        counts["per-user"] += resource.is_per_user
        counts["over 256 KiB"] += len(response.body) > 256 * content.KIB
        counts["first after a purge"] += is_first

    async def _abandon(self, replica: Replica, resource: content.Resource) -> None:
        """Disconnects after a timeout of at most 10 ms, which may orphan a flight or its waiters."""
        read, min_version, started_at = self._pick_read(resource), replica.min_versions[resource.path], time.monotonic()
        timeout = self._rng.uniform(0, 0.01)
        response = await replica.client.send_request(read.method, resource.path, read.get_fields(), timeout=timeout)
        self._verify_response(
            read,
            response,
            min_version,
            _describe_exchange(replica, f"{read.method} {resource.path}", started_at, response),
        )
        self._recorder.counts["abandoned"] += response.connection_error == "TimeoutError"

    def _verify_response(self, read: Read, response: wire.Response, min_version: int, description: str) -> bool:
        """Records errors that no injected fault can explain. Returns True if `response` is complete and successful."""
        if response.parse_error:
            self._recorder.record_failure("wrong bytes", f"{response.parse_error}: {description}")
        if response.parse_error or response.status not in (200, 206, 304):
            return False
        etag = response.fields.get("etag", "")
        version = content.parse_version(etag) if re.match(r'"\d+:', etag) else -1
        if etag != read.resource.make_etag(version, read.user, read.language):
            self._recorder.record_failure("leaked response", description)
        elif mismatch := read.find_mismatch(response, etag):
            self._recorder.record_failure("wrong bytes", f"{mismatch}: {description}")
        elif version < min_version:
            self._recorder.record_failure("purged response", f"older than version {min_version}: {description}")
        return not response.connection_error

    def _record_failed_request(self, replica: Replica, path: str, started_at: float, description: str) -> None:
        if replica.killed:
            self._recorder.record_event("by a kill", description)
        elif self._origin.has_failed_since(path, started_at):
            self._recorder.record_event("by the origin", description)
        else:
            self._recorder.record_failure("failed request", description)

    async def _send_herd(self, _: Replica, resource: content.Resource) -> None:
        await asyncio.gather(*(self._read(self._pick_replica(), resource) for _ in range(HERD_SIZE)))

    async def _purge(self, replica: Replica, resource: content.Resource) -> None:
        if resource.path not in content.RESOURCES:
            return
        all_resources = content.RESOURCES.values()
        choices: list[tuple[str, dict[str, object], list[content.Resource]]] = [
            ("by URL", {"url": resource.path}, [resource]),
            ("by tag", {"tags": [resource.tag]}, [each for each in all_resources if each.tag == resource.tag]),
            (
                "by prefix",
                {"prefix": resource.prefix},
                [each for each in all_resources if each.prefix == resource.prefix],
            ),
        ]
        name, request, covered = self._rng.choices(choices, [6, 1, 1])[0]
        soft = self._rng.random() < 0.2
        async with asyncio.TaskGroup() as tasks:
            # These reads start fetches that race with the purge, on this replica and on another.
            for reader in (replica, self._pick_replica()):
                tasks.create_task(self._read(reader, resource))
            await asyncio.sleep(self._rng.uniform(0, 0.02))
            versions, started_at = self._origin.increment_versions(covered), time.monotonic()
            body = json.dumps(request | {"soft": soft})
            response = await replica.admin.send_request(
                "POST", "/purge", {"Content-Type": "application/json"}, body.encode()
            )
            description = _describe_exchange(replica, f"purge {body}", started_at, response)
            # A 503 means that this replica applied the purge but could not publish it to Redis.
            if response.status not in (200, 503) or response.connection_error or response.parse_error:
                self._record_failed_request(replica, "/purge", started_at, description)
                return
            self._recorder.record_event("soft" if soft else name, description)
            self._recorder.counts["purged without Redis"] += response.status == 503
            if not soft:
                await self._verify_purge(replica, resource, versions)

    async def _write(self, replica: Replica, resource: content.Resource) -> None:
        if resource.path not in content.RESOURCES:
            return
        started_at = time.monotonic()
        response = await replica.client.send_request("PUT", resource.path, {}, b"a change")
        description = _describe_exchange(replica, f"PUT {resource.path}", started_at, response)
        if response.status != 204:
            self._record_failed_request(replica, resource.path, started_at, description)
            return
        self._recorder.record_event("writes", description)
        await self._verify_purge(replica, resource, {resource.path: int(response.fields["x-version"])})

    async def _verify_purge(self, replica: Replica, resource: content.Resource, versions: dict[str, int]) -> None:
        for path, version in versions.items():
            replica.min_versions[path] = max(replica.min_versions[path], version)
        replica.unread_since_purge.update(versions)
        await asyncio.gather(self._read(replica, resource), self._read(replica, resource))
