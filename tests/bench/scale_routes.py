"""A NameServer with 1,000 simulated brokers and 100,000 topics, against one with a tenth."""

import json
import time
from statistics import quantiles

from bench import scale
from bench.lab import Lab
from bench.scale import REPEATS, Costs, Finding, cpu_ms, expect
from harness import Client, Frame, Request, wait_until
from harness.bulk import numbered
from harness.daemons import NameServer

BROKERS = 100
TOPICS_PER_BROKER = 100
BROKERS_PER_TOPIC = 4
SHARED_TOPIC = "TBW102"
CLIENTS_PER_BROKER = 2
LATENCY = "Route look-up behind a registration, p99, µs"


class Fleet:
    """Brokers that only register. Their addresses are text in routes, which nothing dials."""

    def __init__(self, namesrv: NameServer, count: int) -> None:
        self.names = numbered("broker", count)
        self.topics = numbered("topic", count * TOPICS_PER_BROKER)
        self.links = [namesrv.connect() for _ in self.names]
        self.registrations = [self._registration(number).encode() for number in range(count)]

    def _fields(self, number: int) -> dict[str, object]:
        return {
            "clusterName": "cluster",
            "brokerName": self.names[number],
            "brokerAddr": f"127.0.0.1:{number + 1}",
            "brokerId": 0,
        }

    def _registration(self, number: int) -> Frame:
        first = number * TOPICS_PER_BROKER
        indexes = range(first, first + TOPICS_PER_BROKER * BROKERS_PER_TOPIC)
        names = [SHARED_TOPIC, *(self.topics[index % len(self.topics)] for index in indexes)]
        config = {"readQueueNums": 8, "writeQueueNums": 8, "perm": 6}
        wrapper = {"dataVersion": {"counter": 1}, "topicConfigTable": dict.fromkeys(names, config)}
        body = {"topicConfigSerializeWrapper": wrapper}
        frame = self.links[number].frame(Request.REGISTER_BROKER, self._fields(number), body)
        frame.opaque = 0
        return frame

    def brokers_of(self, topic_index: int) -> set[str]:
        last = topic_index // TOPICS_PER_BROKER
        return {self.names[(last - back) % len(self.names)] for back in range(BROKERS_PER_TOPIC)}

    def register(self) -> None:
        for link, registration in zip(self.links, self.registrations, strict=True):
            link.write(registration)
            link.reply(0).ok()

    def register_under_look_ups(self, client: Client) -> list[float]:
        """Sends each look-up straight after a registration, and gives the seconds that it took."""
        latencies = []
        for number, link in enumerate(self.links):
            index = number * TOPICS_PER_BROKER
            link.write(self.registrations[number])
            began = time.perf_counter()
            reply = client.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": self.topics[index]})
            latencies.append(time.perf_counter() - began)
            link.reply(0).ok()
            expect("a route", routed(reply), self.brokers_of(index))
        return latencies

    def beat(self) -> None:
        for number, link in enumerate(self.links):
            link.call(Request.BROKER_HEARTBEAT, self._fields(number)).ok()


def routed(reply: Frame) -> set[str]:
    return {data["brokerName"] for data in json.loads(reply.ok().body)["queueDatas"]}


def routes(lab: Lab, count: int) -> Costs:
    scale.allow_connections(count)
    with scale.new_cluster(lab) as cluster:
        namesrv = cluster.namesrv(prefix=scale.pinned(lab))
        fleet, client = Fleet(namesrv, count), namesrv.connect()

        def listing_ms(code: int, mark: bytes, wanted: int, **fields: str) -> float:
            def fetch() -> None:
                expect("names listed", client.call(code, fields).ok().body.count(mark), wanted)

            return cpu_ms(namesrv, fetch, REPEATS)

        def visit() -> None:
            for index in range(count * CLIENTS_PER_BROKER):
                with Client(namesrv.address) as visitor:
                    visitor.call(
                        Request.GET_ROUTEINFO_BY_TOPIC, {"topic": fleet.topics[index]}
                    ).ok()

        def shared_by() -> set[str]:
            return routed(client.call(Request.GET_ROUTEINFO_BY_TOPIC, {"topic": SHARED_TOPIC}))

        def depart(links: list[Client]) -> None:
            removed = namesrv.log().count("removed broker") + len(links)
            for link in links:
                link.close()
            wait_until(lambda: namesrv.log().count("removed broker") == removed)
            client.route("absent")  # Its answer follows the last removal's work.

        topic, topic_count = b'"topic-', len(fleet.topics)
        costs = {
            "First registrations": cpu_ms(namesrv, fleet.register),
            "Later registrations": cpu_ms(namesrv, fleet.register, 3),
            "Heartbeats": cpu_ms(namesrv, fleet.beat, 3),
            "Memory, MiB": scale.memory_mib(namesrv),
            LATENCY: p99_us(fleet.register_under_look_ups(client)),
            "Clients that connect, look up and leave": cpu_ms(namesrv, visit),
            "Listing brokers": listing_ms(Request.GET_BROKER_CLUSTER_INFO, b"127.0.0.1", count),
            "Listing topics": listing_ms(
                Request.GET_ALL_TOPIC_LIST_FROM_NAMESERVER, topic, topic_count
            ),
            "Listing a cluster's topics": listing_ms(
                Request.GET_TOPICS_BY_CLUSTER, topic, topic_count, cluster="cluster"
            ),
            "One broker's departure": cpu_ms(namesrv, lambda: depart(fleet.links[:1])),
        }
        expect("the brokers that stay", shared_by(), set(fleet.names[1:]))
        costs["All others' departure"] = cpu_ms(namesrv, lambda: depart(fleet.links[1:]))
        expect("the last route", client.route(SHARED_TOPIC), None)
    return costs


def p99_us(seconds: list[float]) -> float:
    return quantiles(seconds, n=100, method="inclusive")[-1] * 1e6


def measure(lab: Lab) -> list[Finding]:
    return scale.tenfold(lab, routes, BROKERS)
