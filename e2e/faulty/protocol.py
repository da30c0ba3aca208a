"""The faults that are in the HTTP response rather than in the audio."""

import struct
from dataclasses import dataclass

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from e2e.faulty.switch import Switch

DATA_SIZE = slice(40, 44)
OUT_OF_MEMORY = {"message": "The codec ran out of memory", "type": "InternalServerError", "code": 500}


@dataclass
class Misreporting:
    app: ASGIApp
    switch: Switch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_bad_header(message: Message) -> None:
            body = bytearray(message.get("body", b""))
            if body.startswith(b"RIFF") and not message.get("more_body"):
                body[DATA_SIZE] = struct.pack("<I", 2 * (len(body) - DATA_SIZE.stop))
                message["body"] = bytes(body)
            await send(message)

        mode = self.switch.mode if scope["path"] == "/v1/audio/speech" else "none"
        if mode == "http_error":
            await JSONResponse({"error": OUT_OF_MEMORY | {"param": None}}, 500)(scope, receive, send)
        else:
            await self.app(scope, receive, send_bad_header if mode == "bad_header" else send)
