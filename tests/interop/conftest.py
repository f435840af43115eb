"""JVMs are slow to start, so these tests share daemons and drivers, and differ in their names."""

from contextlib import ExitStack, closing

import pytest

from harness import Cluster
from interop.actors import Library, unique
from interop.launch import launch

collect_ignore = ["isolated"]  # test_proxy.py runs them, in a network namespace.


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("interop"), server) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def namesrv(shared_cluster):
    return shared_cluster.namesrv()


@pytest.fixture(scope="session")
def broker(shared_cluster, namesrv):
    return shared_cluster.broker(namesrv)


@pytest.fixture
def topic(broker):
    """A new topic with four queues."""
    return broker.create_topic(unique("topic"))


@pytest.fixture(scope="session")
def shared_driver(tmp_path_factory):
    drivers = {}
    with ExitStack() as cleanup:

        def get(client):
            if client not in drivers or not drivers[client].running:
                home = tmp_path_factory.mktemp(client)
                drivers[client] = cleanup.enter_context(launch(client, home))
            return drivers[client]

        yield get


@pytest.fixture
def library(shared_driver, namesrv, broker, tmp_path_factory):
    """`library("go")` gives a stock client, in a new process if asked for `own_process`."""
    with ExitStack() as cleanup:

        def get(client, own_process=False, jvm_flags=()):
            if own_process:
                home = tmp_path_factory.mktemp(client)
                driver = cleanup.enter_context(launch(client, home, jvm_flags))
            else:
                driver = shared_driver(client)
            return cleanup.enter_context(closing(Library(client, driver, namesrv.address)))

        yield get


@pytest.fixture
def stock(request, library):
    """The stock client that `clients.using` chose."""
    return library(request.param)
