"""Each test has a driver of its own, so that a leak or a race fails the test that caused it."""

from contextlib import ExitStack

import pytest

from interop.actors import Library, unique
from interop.launch import launch


@pytest.fixture
def driver(tmp_path_factory, cluster):
    """libcrocket's driver. It ends before the daemons do."""
    with launch("c", tmp_path_factory.mktemp("c")) as driver:
        yield driver


@pytest.fixture
def lib(driver, namesrv):
    """Starts producers and consumers: `lib.producer(options={"sendMsgTimeout": 500})`."""
    return Library("c", driver, namesrv.address)


@pytest.fixture
def other_lib(tmp_path_factory, namesrv):
    """`other_lib()` is like `lib`, in a new process, which a test may kill."""
    with ExitStack() as cleanup:

        def get():
            driver = cleanup.enter_context(launch("c", tmp_path_factory.mktemp("c")))
            return Library("c", driver, namesrv.address)

        yield get


@pytest.fixture
def topic(broker):
    """A new topic with four queues."""
    return broker.create_topic(unique("topic"))
