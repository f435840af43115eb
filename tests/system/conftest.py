"""Fixtures for mqadmin's tests. A module may have a `site` of its own instead."""

import pytest

from harness.admin_site import Site
from harness.cluster import Cluster


@pytest.fixture(scope="module")
def site(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("site"), server) as cluster:
        yield Site(cluster)


@pytest.fixture
def name(site):
    return site.new_name()


@pytest.fixture
def behind(site, name):
    return site.leave_behind(name)
