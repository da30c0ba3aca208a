"""The talker and the codec in processes of their own, with upstream's ports and membership rules.

Plain TCP stands in for ZeroMQ, so these processes cannot join a real vLLM-Omni head or worker.
"""
