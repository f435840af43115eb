"""Options, markers and the fixtures that start daemons. See docs/testing.md."""

import pytest

from harness import SERVERS, Cluster

LOG_TAIL_CHARACTERS = 4000


def pytest_addoption(parser):
    parser.addoption("--server", choices=SERVERS, default="crocket", help="the daemons to test")
    parser.addoption("--full", action="store_true", help="also run the tests marked full")
    parser.addoption("--sample", action="store_true", help="run only every other test")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sample"):
        config.hook.pytest_deselected(items=items[1::2])
        del items[1::2]
    items.sort(key=lambda item: not item.get_closest_marker("early"))
    for item in items:
        if item.get_closest_marker("full") and not config.getoption("--full"):
            item.add_marker(pytest.mark.skip(reason="slow: needs --full"))
        if item.get_closest_marker("crocket_only") and config.getoption("--server") != "crocket":
            item.add_marker(pytest.mark.skip(reason="Apache behaves differently"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows the end of each daemon's log beside a failure."""
    report = yield
    if report.failed:
        for fixture in getattr(item, "funcargs", {}).values():
            for daemon in fixture.daemons if isinstance(fixture, Cluster) else ():
                report.sections.append((str(daemon.home), daemon.log()[-LOG_TAIL_CHARACTERS:]))
    return report


@pytest.fixture(scope="session")
def server(request):
    """The implementation that --server chose."""
    return SERVERS[request.config.getoption("--server")]


@pytest.fixture
def cluster(tmp_path, server):
    """Starts more daemons: `cluster.namesrv()`, `cluster.broker(namesrv, brokerName="b")`."""
    with Cluster(tmp_path, server) as cluster:
        yield cluster


@pytest.fixture
def namesrv(cluster):
    return cluster.namesrv()


@pytest.fixture
def broker(request, cluster, namesrv):
    """A broker of the test's own, set up by `@pytest.mark.broker_settings(key=value)`."""
    settings = {}
    for marker in reversed(list(request.node.iter_markers("broker_settings"))):
        settings.update(marker.kwargs)
    return cluster.broker(namesrv, **settings)


@pytest.fixture
def client(broker):
    """A connection to `broker`."""
    return broker.connect()
