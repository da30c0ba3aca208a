"""Asks a speech server for audio and judges what comes back."""
