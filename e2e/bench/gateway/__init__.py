"""The gateway beside random choice and HAProxy, on simulated engines: good streams under load, and what it costs."""
