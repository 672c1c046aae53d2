"""The origin: versioned responses, and injected faults with their start and end times."""

import asyncio
import contextlib
import math
import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from . import content, wire
from .recorder import Recorder

FAULT_RATE = 0.01
STALL_RATE = 0.01
# Longer than wait_timeout but well within response_timeout, so a stall must not fail a request.
MAX_STALL = 2.5
# A request can join a failed fetch until herdgate's event loop has detected the failure.
DETECTION_SECONDS = 0.25


@dataclass
class Fault:
    started_at: float
    ended_at: float = math.inf


class Origin:
    def __init__(self, recorder: Recorder, rng: random.Random) -> None:
        self.versions: Counter[str] = Counter()
        self._recorder = recorder
        self._rng = rng
        self._faults: defaultdict[str, list[Fault]] = defaultdict(list)
        self._failing_until: dict[str, float] = {}

    def increment_versions(self, resources: list[content.Resource]) -> dict[str, int]:
        self.versions.update(each.path for each in resources)
        return {each.path: self.versions[each.path] for each in resources}

    def fail_path(self, path: str, seconds: float) -> None:
        """Fails every fetch of `path` for `seconds`, so that retries fail too."""
        self._failing_until[path] = time.monotonic() + seconds

    def has_failed_since(self, path: str, started_at: float) -> bool:
        return any(fault.ended_at + DETECTION_SECONDS >= started_at for fault in self._faults.get(path, []))

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(*wire.CONNECTION_ERRORS, asyncio.CancelledError):
            while not writer.is_closing():
                (method, path, _), fields = await wire.read_headers(reader)
                await reader.readexactly(int(fields.get("content-length", 0)))
                self._recorder.counts["fetches"] += 1
                resource = content.find_resource(path)
                chunks = self._write(resource) if method == "PUT" else self._read(method, resource, fields)
                # The response is built before the delay, so a purge can overtake it.
                await asyncio.sleep(self._rng.uniform(0, 0.04))
                if self._rng.random() < FAULT_RATE or time.monotonic() < self._failing_until.get(path, 0):
                    await self._fail(path, chunks, reader, writer)
                else:
                    await self._send(chunks, writer)

    def _write(self, resource: content.Resource) -> list[bytes]:
        version = self.increment_versions([resource])[resource.path]
        return [wire.format_headers("HTTP/1.1 204 No Content", {"X-Version": str(version)})]

    def _read(self, method: str, resource: content.Resource, request: wire.Fields) -> list[bytes]:
        user = request.get("cookie", "").removeprefix("id=") or request.get("authorization", "").removeprefix("Bearer ")
        etag = resource.make_etag(self.versions[resource.path], user, request.get("accept-language", ""))
        fields = {"ETag": etag, "Surrogate-Key": resource.tag}
        if resource.cache_control:
            fields["Cache-Control"] = resource.cache_control
        if resource.varies:
            fields["Vary"] = "Accept-Language"
        if request.get("if-none-match") == etag:
            return [wire.format_headers("HTTP/1.1 304 Not Modified", fields)]

        body = resource.get_body(etag)
        step = len(body) // self._rng.randint(1, 4) + 1
        chunks = [body[start : start + step] for start in range(0, len(body), step)]
        if resource.chunked:
            fields["Transfer-Encoding"] = "chunked"
            chunks = [b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""]]
        else:
            fields["Content-Length"] = str(len(body))
        return [wire.format_headers("HTTP/1.1 200 OK", fields), *([] if method == "HEAD" else chunks)]

    async def _send(self, chunks: list[bytes], writer: asyncio.StreamWriter) -> None:
        stall_at = self._rng.randrange(len(chunks)) if self._rng.random() < STALL_RATE else None
        for number, chunk in enumerate(chunks):
            if number == stall_at:
                self._recorder.counts["stalled"] += 1
                await asyncio.sleep(self._rng.uniform(0.2, MAX_STALL))
            elif number > 0 and self._rng.random() < 0.3:
                await asyncio.sleep(0.005)
            writer.write(chunk)
            await writer.drain()

    async def _fail(
        self, path: str, chunks: list[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        mode = self._rng.choices(["hung", "reset", "truncated", "refused"], [1, 4, 4, 3])[0]
        fault = Fault(time.monotonic())
        self._faults[path].append(fault)
        self._recorder.record_event(mode, path)
        try:
            if mode == "refused":
                writer.write(wire.format_headers("HTTP/1.1 503 Service Unavailable", {"Content-Length": "0"}))
                return
            if mode == "truncated" or (mode == "hung" and self._rng.random() < 0.5):
                message = b"".join(chunks)
                writer.write(message[: self._rng.randrange(len(message))])
                await asyncio.sleep(self._rng.uniform(0, 0.2))
            if mode == "hung":
                await reader.read()
            # A clean close in mid-body must not be mistaken for the end of the body either.
            if mode == "truncated" and self._rng.random() < 0.5:
                writer.close()
            else:
                wire.reset(writer)
        finally:
            fault.ended_at = time.monotonic()
