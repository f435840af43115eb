"""A broker's /metrics and health routes."""

import http.client
import re
from dataclasses import dataclass

from harness.cluster import Cluster
from harness.daemons import LOOPBACK, Broker, NameServer

SAMPLE = re.compile(r"(\w+)\{(.*)\} (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def metrics_port(broker: Broker) -> int:
    return broker.port + 3


def health_port(broker: Broker) -> int:
    return broker.port + 4


def start_metered(broker: Broker, **settings: object) -> Broker:
    """Starts a broker that has not been started, with both of its HTTP ports."""
    broker.settings.update(
        metricsExporterType="PROM",
        metricsPromExporterPort=metrics_port(broker),
        healthPort=health_port(broker),
        **settings,
    )
    return broker.start()


def metered_broker(cluster: Cluster, *namesrvs: NameServer, **settings: object) -> Broker:
    return start_metered(cluster.broker(*namesrvs, start=False), **settings)


def get(port: int, path: str, method: str = "GET") -> tuple[int, str]:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=30)
    try:
        connection.request(method, path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


@dataclass
class Scrape:
    text: str

    def samples(self, name: str, **labels: str) -> list[tuple[dict[str, str], float]]:
        """Those that have at least these labels, whose values stay escaped."""
        lines = (line for line in self.text.split("\n") if line.startswith(name + "{"))
        matches = [match for line in lines if (match := SAMPLE.fullmatch(line))]
        found = [(dict(LABEL.findall(match[2])), float(match[3])) for match in matches]
        return [(own, value) for own, value in found if labels.items() <= own.items()]

    def value(self, name: str, **labels: str) -> float | None:
        """Of the one sample that has these labels."""
        found = self.samples(name, **labels)
        assert len(found) <= 1, found
        return found[0][1] if found else None


def scrape(broker: Broker) -> Scrape:
    status, text = get(metrics_port(broker), "/metrics")
    assert status == 200, text
    return Scrape(text)
