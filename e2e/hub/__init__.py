"""A small model hub for tests."""
