"""Messages on a TCP connection: a JSON object and, for audio, bytes after it."""

import asyncio
import json
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import Any, Self

from cpu_engine.errors import StartupError

SIZES = struct.Struct("!II")
MAX_BYTES = 64 * 1024 * 1024


class Link:
    """Whatever goes wrong with the peer, or with what it sends, is a ConnectionError."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def dial(cls, host: str, port: int) -> Self:
        try:
            return cls(*await asyncio.open_connection(host, port))
        except OSError as error:
            raise ConnectionError(f"cannot reach {host}:{port}: {error}") from error

    def send(self, payload: bytes = b"", /, **message: object) -> None:
        if not self._writer.is_closing():
            header = json.dumps(message).encode()
            self._writer.write(SIZES.pack(len(header), len(payload)) + header + payload)

    async def receive(self) -> dict[str, Any]:
        """The message, with its bytes under `payload`."""
        try:
            header_size, payload_size = SIZES.unpack(await self._reader.readexactly(SIZES.size))
            if header_size + payload_size > MAX_BYTES:
                raise ValueError("oversized message")
            message = json.loads(await self._reader.readexactly(header_size))
            return {**message, "payload": await self._reader.readexactly(payload_size)}
        except (OSError, EOFError, ValueError, TypeError) as error:
            raise ConnectionError(f"link lost: {error}") from error

    def close(self) -> None:
        self._writer.close()


class Listeners:
    """The ports that one process owns."""

    def __init__(self) -> None:
        self._servers: list[asyncio.Server] = []
        self._conversations: set[asyncio.Task[None]] = set()

    async def listen(self, host: str, port: int, converse: Callable[[Link], Awaitable[None]]) -> int:
        async def run(link: Link) -> None:
            with closing(link), suppress(ConnectionError):
                await converse(link)

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            conversation = asyncio.create_task(run(Link(reader, writer)))
            self._conversations.add(conversation)
            conversation.add_done_callback(self._conversations.discard)

        try:
            # One socket, since port 0 would give each of a name's addresses a different port.
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise StartupError(f"Cannot bind {host}:{port}: {error}") from error
        self._servers.append(await asyncio.start_server(accept, sock=listener))
        return int(listener.getsockname()[1])

    def close(self) -> None:
        for server in self._servers:
            server.close()
        for conversation in self._conversations:
            conversation.cancel()
