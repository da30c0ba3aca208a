import pytest

from e2e.lab import tools


@pytest.fixture(scope="session", autouse=True)
def programs():
    """One call of the installer, where each test's own would take as long again."""
    tools.install("helm", "kustomize", "promtool", "actionlint")
