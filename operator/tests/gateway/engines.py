"""A scripted engine on loopback. A script is a coroutine of a `Turn`, and reads the same for every transport."""

import asyncio
import base64
import json
import random
import struct

from aiohttp import web

RATE = 24000
SECOND = 2 * RATE
"""In bytes."""
SPEECH = "/v1/audio/speech"
VOICES = "/v1/audio/voices"


def sound(seconds=0.25, seed=0):
    return random.Random(seed).randbytes(2 * int(seconds * RATE))


SOUND = sound()


def wav_header(size=0xFFFFFFFF, rate=RATE, channels=1):
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * rate * channels, 2 * channels, 16)
    return b"RIFF" + struct.pack("<I", size) + b"WAVEfmt " + form + b"data" + struct.pack("<I", size)


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class Turn:
    """One request for speech."""

    def __init__(self, engine, request, fields, socket=None):
        self.engine, self.request, self.fields, self.socket = engine, request, fields, socket
        self.response = None
        self.sent = 0
        self.cancelled = False
        self.go = asyncio.Event()
        """For a script that waits for the test."""
        self._whole = b""
        self._sse = fields.get("stream_format", "sse" if fields.get("stream") else None) == "sse"
        self.streams = self._sse or bool(fields.get("stream_format") or fields.get("stream_audio"))

    async def send(self, audio):
        self.sent += len(audio)
        if not self.streams:
            self._whole += audio
        elif self.socket is not None:
            await self.socket.send_bytes(audio)
        elif self._sse:
            await self.write(event("speech.audio.delta", audio=base64.b64encode(audio).decode()))
        else:
            await self.write(audio)

    async def write(self, data):
        """Bytes of an HTTP body."""
        if self.response is None:
            self.response = web.StreamResponse(headers=self._headers())
            await self.response.prepare(self.request)
        await self.response.write(data)

    async def fail(self, status=500, message="The codec ran out of memory"):
        if self.socket is not None:
            await self.socket.send_json({"type": "error", "message": message})
        elif self.response is None:
            self.response = web.json_response({"error": {"message": message, "param": "voice"}}, status=status)
        elif self._sse:
            await self.write(event("speech.audio.error", error={"message": message}))
        else:
            await self.drop()

    async def drop(self):
        self.request.transport.close()
        await asyncio.Event().wait()

    async def end(self):
        if self.socket is not None:
            if not self.streams:
                await self.socket.send_bytes(self._whole)
            await self.socket.send_json({"type": "audio.done", "total_bytes": self.sent, "error": False})
            await self.socket.send_json({"type": "session.done"})
        elif self._sse and not isinstance(self.response, web.Response):
            await self.write(event("speech.audio.done"))
        return web.Response(body=self._whole, headers=self._headers()) if self.response is None else self.response

    def _headers(self):
        return {"Content-Type": "text/event-stream" if self._sse else "audio/pcm", **self.engine.headers}


async def speaks(turn):
    await turn.send(SOUND)


async def waits(turn):
    await turn.go.wait()
    await turn.send(SOUND)


async def pauses(turn):
    await turn.send(SOUND)
    await waits(turn)


class Engine:
    def __init__(self, script=speaks):
        self.script = script
        self.turns = []
        self.active = self.most_active = 0
        self.requests = []
        """All but probes."""
        self.health = 200
        self.headers = {}
        self.uploads = {}
        """Each voice's form, by its name."""
        self.upload_status = 200

    async def start(self):
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.01)
        await self._runner.setup()
        self._site = web.TCPSite(self._runner, "127.0.0.1", 0)
        await self._site.start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def stop(self):
        if self._runner.sites:
            for connection in self._runner.server.connections:
                if connection.transport:
                    connection.transport.abort()
            await self._runner.cleanup()

    def release(self):
        for turn in self.turns:
            turn.go.set()

    async def _handle(self, request):
        if request.path in ("/health", "/ready"):
            return web.Response(status=self.health)
        self.requests.append(request)
        if request.path == SPEECH:
            return await self._speak(Turn(self, request, json.loads(await request.content.read())))
        if request.path == f"{SPEECH}/stream":
            return await self._session(request)
        return await self._voices(request)

    async def _speak(self, turn):
        self.turns.append(turn)
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            await self.script(turn)
            return await turn.end()
        except (asyncio.CancelledError, ConnectionError):
            turn.cancelled = True
            raise asyncio.CancelledError from None
        finally:
            self.active -= 1

    async def _session(self, request):
        socket = web.WebSocketResponse(max_msg_size=0)
        await socket.prepare(request)
        config, text, _ = [await socket.receive_json() for _ in range(3)]
        await socket.send_json({"type": "audio.start", "sentence_text": text["text"], "sentence_index": 0})
        await self._speak(Turn(self, request, config | {"input": text["text"]}, socket))
        await socket.receive()
        return socket

    async def _voices(self, request):
        if request.method == "GET":
            uploads = [{"name": name} for name in self.uploads]
            return web.json_response({"voices": ["vivian", *map(str.lower, self.uploads)], "uploaded_voices": uploads})
        if request.method == "DELETE":
            name = request.path.removeprefix(f"{VOICES}/").lower()
            self.uploads = {key: form for key, form in self.uploads.items() if key.lower() != name}
            return web.json_response({"success": True})
        form = {part.name: bytes(await part.read()) async for part in await request.multipart()}
        if self.upload_status != 200:
            return web.json_response({"error": {"message": "The clip is too short"}}, status=self.upload_status)
        self.uploads[form["name"].decode()] = form
        return web.json_response({"success": True, "voice": {"name": form["name"].decode()}})
