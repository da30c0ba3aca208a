"""Reads a running container's log, and finds the state that a sidecar has last logged."""

import asyncio
import re

from tts_operator.cluster import kinds
from tts_operator.cluster.client import Client

_TIMEOUT_SECONDS = 3


async def read_log(client: Client, namespace: str, pod: str, query: dict[str, str]) -> bytes:
    async with asyncio.timeout(_TIMEOUT_SECONDS):
        return await client.send("GET", kinds.POD.path(namespace, pod) + "/log", query=query, accept="*/*")


async def last_state(client: Client, namespace: str, pod: str, container: str, prefix: str) -> bytes | None:
    query = {"container": container, "tailLines": "3", "limitBytes": str(2**17)}
    text = await read_log(client, namespace, pod, query)
    found: list[bytes] = re.findall(rb"^" + prefix.encode() + rb"(.*)$", text, re.MULTILINE)
    return found[-1] if found else None
