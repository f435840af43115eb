"""These tests have daemons of their own, since many commands list or change all that one has."""

import pytest

from harness import Cluster, Request, Result, wait_until
from interop.admin.scenes import TRACE_TOPIC, make_backlog, make_live
from interop.admin.tools import OLD, OURS, ApacheMqadmin, OurMqadmin, jvm_of


@pytest.fixture(scope="session")
def admin_cluster(tmp_path_factory, server):
    with Cluster(tmp_path_factory.mktemp("admin"), server) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def namesrv(admin_cluster):
    return admin_cluster.namesrv()


@pytest.fixture(scope="session")
def broker(admin_cluster, namesrv):
    broker = admin_cluster.broker(namesrv, traceTopicEnable=True)
    broker.wait_routable(TRACE_TOPIC)
    with broker.connect() as client:  # Apache's refuses until it has sampled its figures once.
        wait_until(lambda: client.call(Request.GET_BROKER_RUNTIME_INFO).code == Result.SUCCESS)
    return broker


@pytest.fixture
def mqadmin(request, server, library, namesrv, tmp_path):
    """The tool that `tools.covers` chose."""
    name, commands, shares_jvm = request.param
    if (name, server.name) == (OLD, "apache-5.5.0"):
        pytest.skip("several commands of Apache's 4.9 tool fail against its own 5.5 broker")
    if name == OURS:
        tool = OurMqadmin(name, namesrv.address, tmp_path)
    else:
        driver = library(name, own_process=not shares_jvm).driver
        tool = ApacheMqadmin(name, namesrv.address, driver)
    failures = request.session.testsfailed
    yield tool
    assert request.session.testsfailed > failures or set(commands) <= tool.has_run


@pytest.fixture
def stock(mqadmin, library):
    return library(jvm_of(mqadmin.name))


@pytest.fixture
def backlog(broker):
    return make_backlog(broker)


@pytest.fixture
def live(stock, broker):
    return make_live(stock, broker)
