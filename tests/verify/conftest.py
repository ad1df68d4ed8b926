import pytest


@pytest.fixture(scope="package")
def environment(environment, tmp_path_factory):
    """These tests share one cache, so that the dispatcher is compiled once for each table."""
    cache = tmp_path_factory.mktemp("cache")
    return lambda driver: environment(driver) | {"CLSPEC_CACHE_DIR": cache}
