"""HTTP/1.1 over asyncio, strict enough that a stray or missing byte is detected."""

import asyncio
import contextlib
import socket
import struct
from dataclasses import dataclass, field

HOST = "127.0.0.1"
MAX_IDLE = 8

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Fields = dict[str, str]

# Raised when a peer disconnects or times out. A malformed message raises ValueError.
CONNECTION_ERRORS = (OSError, asyncio.IncompleteReadError)


@dataclass
class Response:
    """A response, which may be incomplete."""

    status: int = 0
    fields: Fields = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    connection_error: str = ""
    parse_error: str = ""


def format_headers(line: str, fields: Fields) -> bytes:
    return "".join([line, "\r\n", *(f"{name}: {value}\r\n" for name, value in fields.items()), "\r\n"]).encode()


async def read_headers(reader: asyncio.StreamReader) -> tuple[list[str], Fields]:
    line, *rest = (await reader.readuntil(b"\r\n\r\n"))[:-4].decode("ascii").split("\r\n")
    return line.split(" ", 2), {name.lower(): value for name, value in (each.split(": ", 1) for each in rest)}


def reset(writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def _read_into(body: bytearray, reader: asyncio.StreamReader, size: int) -> None:
    while size > 0:
        part = await reader.read(size)
        if not part:
            raise asyncio.IncompleteReadError(b"", size)
        body += part
        size -= len(part)


async def _read_response(response: Response, reader: asyncio.StreamReader, method: str) -> None:
    line, response.fields = await read_headers(reader)
    if line[0] != "HTTP/1.1":
        raise ValueError(f"the status line is {line!r:.80}")
    response.status = int(line[1])
    if method == "HEAD" or response.status in (204, 304):
        return
    if response.fields.get("transfer-encoding") != "chunked":
        await _read_into(response.body, reader, int(response.fields.get("content-length", "no length")))
        return
    size = -1
    while size != 0:
        size = int(await reader.readuntil(b"\r\n"), 16)
        await _read_into(response.body, reader, size)
        if await reader.readexactly(2) != b"\r\n":
            raise ValueError("a chunk is longer than its size")


class Client:
    """Keeps connections to one port alive, and never retries."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[Stream] = []

    async def send_request(
        self, method: str, path: str, fields: Fields, body: bytes = b"", timeout: float = 30
    ) -> Response:
        response = Response()
        stream = self._idle.pop(0) if self._idle else None
        length = {"Content-Length": str(len(body))} if body else {}
        try:
            async with asyncio.timeout(timeout):
                stream = stream or await asyncio.open_connection(HOST, self._port)
                stream[1].write(format_headers(f"{method} {path} HTTP/1.1", {"Host": HOST} | fields | length) + body)
                await _read_response(response, stream[0], method)
        except CONNECTION_ERRORS as error:
            response.connection_error = type(error).__name__
        except (ValueError, asyncio.LimitOverrunError) as error:
            response.parse_error = f"{error!s:.200}"
        must_close = response.connection_error or response.parse_error or response.fields.get("connection") == "close"
        if stream and (must_close or len(self._idle) >= MAX_IDLE):
            stream[1].close()
        elif stream:
            self._idle.append(stream)
        return response

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()
