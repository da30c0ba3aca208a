"""Text-to-speech on Kubernetes, heard before it serves."""

__version__ = "0.1.0"
