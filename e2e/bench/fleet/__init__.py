"""`make bench-operator`: the operator with a fleet of resources, on a real API server."""
