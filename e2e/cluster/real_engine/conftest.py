import pytest

from e2e.cluster.real_engine.engines import remove
from e2e.cluster.subject import Subject, scratch_namespace
from e2e.cluster.volumes import host_claim


@pytest.fixture(scope="package")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="package")
def namespace(own_lab, cache_folder):
    """One for all of these tests, with a cache claim, so that only the first start is cold."""
    with scratch_namespace(own_lab, "real") as name, host_claim(own_lab, name, cache_folder):
        yield name


@pytest.fixture(scope="class")
def subject(own_lab, namespace):
    """Makes resources that last as long as the class of tests."""
    made = []

    def make(name):
        made.append(Subject(own_lab, namespace, name))
        return made[-1]

    yield make
    for each in made:
        remove(each)
