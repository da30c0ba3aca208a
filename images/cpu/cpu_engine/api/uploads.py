"""/v1/audio/voices. As upstream's, an upload is known only to the replica that took it."""

import time

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from cpu_engine.api.casting import Upload
from cpu_engine.api.references import MAX_BYTES
from cpu_engine.api.service import Service
from cpu_engine.errors import RequestError

MAX_UPLOADS = 1000
UNLABELLED = (None, "application/octet-stream")
MEDIA_TYPES = {f"audio/{kind}" for kind in ("wav", "x-wav", "mpeg", "ogg", "aac", "flac", "webm", "mp4")}


async def list_voices(service: Service, request: Request) -> Response:
    casting = service.casting
    uploads = [upload.details for upload in casting.uploads.values()]
    return JSONResponse({"voices": casting.names, "uploaded_voices": uploads})


async def upload_voice(service: Service, request: Request) -> Response:
    casting = service.casting
    async with request.form() as form:
        sample = form.get("audio_sample")
        content = await sample.read(MAX_BYTES + 1) if isinstance(sample, UploadFile) else b""
    texts = {key: value.strip() for key, value in form.items() if isinstance(value, str) and value.strip()}
    for required in ("name", "consent"):
        if required not in texts:
            raise RequestError(f"The form needs the field '{required}'")
    name = texts["name"]
    if name in (".", "..") or set(name) & set("/\\\0"):
        raise RequestError(f"Invalid voice name {name!r}: it cannot look like a path")
    if name.lower() in casting.built_in:
        raise RequestError(f"The name '{name}' is reserved for a built-in voice")
    if len(casting.uploads.keys() - {name.lower()}) >= MAX_UPLOADS:
        raise RequestError(f"There are already {MAX_UPLOADS} uploaded voices: delete one first")
    if not isinstance(sample, UploadFile):
        raise RequestError("The form needs the file 'audio_sample'")
    media_type = "audio/wav" if sample.content_type in UNLABELLED else sample.content_type
    if media_type not in MEDIA_TYPES:
        raise RequestError(f"Unsupported MIME type {media_type}. Use {', '.join(sorted(MEDIA_TYPES))}")
    nearest = await casting.nearest(content)
    details: dict[str, object] = {
        "name": name,
        "consent": texts["consent"],
        "created_at": int(time.time()),
        "mime_type": media_type,
        "file_size": len(content),
        "nearest_voice": nearest,
        **{key: texts[key] for key in ("ref_text", "speaker_description") if key in texts},
    }
    casting.uploads[name.lower()] = Upload(nearest, details)
    return JSONResponse({"success": True, "voice": details})


async def delete_voice(service: Service, request: Request) -> Response:
    name = request.path_params["name"]
    if service.casting.uploads.pop(name.lower(), None) is None:
        raise RequestError(f"Voice '{name}' not found", 404)
    return JSONResponse({"success": True, "message": f"Voice '{name}' deleted"})
