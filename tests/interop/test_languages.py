"""Clients of different languages and versions read one another's messages."""

import pytest

from interop.clients import ALL


@pytest.mark.libcrocket
def test_every_client_reads_what_every_client_sent(library, topic):
    libraries = [library(client) for client in ALL]
    # The longer bodies are compressed by their producers.
    sent = {f"{client} 说" * repeat: client for client in ALL for repeat in (1, 2000)}
    for stock in libraries:
        bodies = [body for body, client in sent.items() if client == stock.name]
        stock.producer().send(topic, bodies, tag=stock.name)
    for consumer in [stock.push(topic) for stock in libraries]:
        assert {message["body"]: message["tag"] for message in consumer.wait_for(sent)} == sent
