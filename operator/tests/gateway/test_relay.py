"""Speech on its way through the gateway."""

import pytest

from tests.gateway.engines import SOUND
from tests.gateway.servers import TRANSPORTS


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_audio_arrives_unaltered(gateway, transport):
    heard = await gateway.say(transport)
    assert (heard.status, heard.audio, heard.broken) == (200, SOUND, False)
