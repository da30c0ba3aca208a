"""Upstream's model classes, with Piper in place of trained weights."""
