"""Starts real daemons and speaks RocketMQ's remoting protocol to them. See docs/testing.md."""

from harness.client import Client, consumer_data
from harness.cluster import SERVERS, Cluster
from harness.codes import Request, Result
from harness.daemons import Broker, NameServer
from harness.failover import FailoverGroup
from harness.paths import binary
from harness.records import Record
from harness.waiting import wait_until
from harness.wire import Connection, Frame

__all__ = [
    "SERVERS",
    "Broker",
    "Client",
    "Cluster",
    "Connection",
    "FailoverGroup",
    "Frame",
    "NameServer",
    "Record",
    "Request",
    "Result",
    "binary",
    "consumer_data",
    "wait_until",
]
