"""Upstream's real registration and connectors, between network namespaces, as we render them."""
