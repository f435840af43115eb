"""Apache's proxy checks gRPC clients against Crocket's users. test_proxy.py runs this test."""

import pytest

from harness import Request
from harness.access import Login
from harness.proxy import acl2_proxy_settings, running_proxy
from harness.tls import Authority
from interop.actors import bodies_of
from interop.driver import ClientError
from interop.isolated.test_grpc import receive
from interop.launch import GRPC_CLIENT, launch
from interop.secured import GROUP, READER, TOPIC, WRITER, start_secured


@pytest.fixture
def site(cluster, tmp_path):
    secured = start_secured(cluster, "acl2", Authority(tmp_path), superUserReadsPasswords=True)
    with secured.admin as admin:
        admin.create_topic(TOPIC, 1, attributes="+message.type=NORMAL")
        admin.call(Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, body={"groupName": GROUP}).ok()
        yield secured


def test_each_user_can_do_only_what_it_was_granted(site, tmp_path_factory):
    with (
        launch(GRPC_CLIENT, tmp_path_factory.mktemp("client")) as grpc,
        running_proxy(tmp_path_factory.mktemp("proxy"), site.broker, **acl2_proxy_settings()) as at,
    ):

        def log_in(login):
            grpc.call("grpc.start", endpoint=at, transactional_topic=TOPIC, **site.options(login))

        log_in(WRITER)
        grpc.call("grpc.send", topic=TOPIC, body="allowed")
        with pytest.raises(ClientError):
            log_in(READER)  # Its producer names the topic as it starts. The login stays.
        grpc.call("grpc.subscribe", topic=TOPIC, group=GROUP)
        assert bodies_of(receive(grpc, TOPIC, 1)) == ["allowed"]
        with pytest.raises(ClientError):
            log_in(Login(WRITER.name, "wrong-secret"))
    assert site.admin.max_offset(TOPIC) == 1
