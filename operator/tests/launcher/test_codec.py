import pytest

from tts_operator.launcher.codec import Attachment

HANDSHAKE, CONTROL, HEARTBEATS, CONNECTOR = {1}, {2, 3}, {4}, {5, 6, 7}


@pytest.mark.parametrize("first_seen", [HANDSHAKE, HEARTBEATS, HANDSHAKE | HEARTBEATS, HEARTBEATS | CONNECTOR])
def test_a_worker_is_attached_from_its_handshake_until_it_is_dropped_whatever_its_connector_holds(first_seen):
    attachment = Attachment()
    life = [set(), HANDSHAKE, CONTROL | first_seen, CONTROL | HEARTBEATS | CONNECTOR, HEARTBEATS | CONNECTOR]
    assert [attachment.holds(ports) for ports in life] == [False, False, True, True, False]
