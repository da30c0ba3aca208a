"""Builds Kubernetes objects. Each builder takes plain data and returns one object."""
