"""A thin client of the Kubernetes API, on plain dicts."""
