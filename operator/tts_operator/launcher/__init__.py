"""PID 1 of engine pods. Standard library only, for Python 3.10 and later."""
