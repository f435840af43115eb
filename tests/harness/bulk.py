"""Topics and groups by the thousand."""

import json
from collections.abc import Iterator, Sequence

from harness.client import Client
from harness.codes import Request

LIST_MAX = 1000
PAGE_MAX = 2000
LISTINGS = {
    "topic": (Request.GET_ALL_TOPIC_CONFIG, "topicConfigTable"),
    "group": (Request.GET_ALL_SUBSCRIPTIONGROUP_CONFIG, "subscriptionGroupTable"),
}


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}-{number:06}" for number in range(count)]


def _create(client: Client, code: int, kind: str, names: Sequence[str]) -> None:
    for first in range(0, len(names), LIST_MAX):
        configs = [{f"{kind}Name": name} for name in names[first : first + LIST_MAX]]
        client.call(code, body={f"{kind}ConfigList": configs}).ok()


def create_topics(client: Client, names: Sequence[str]) -> None:
    _create(client, Request.UPDATE_AND_CREATE_TOPIC_LIST, "topic", names)


def create_groups(client: Client, names: Sequence[str]) -> None:
    _create(client, Request.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST, "group", names)


def pages(
    client: Client, kind: str, size: int = PAGE_MAX, first: int = 0, parse: bool = True
) -> Iterator[list[str]]:
    """Each page's names, as Apache's tools ask for a "topic" or a "group" listing. Without `parse`
    the pages are only fetched, which is far quicker, and come as empty lists."""
    code, table = LISTINGS[kind]
    total = first + 1
    while first < total:
        reply = client.call(code, {f"{kind}Seq": first, f"max{kind.title()}Num": size}).ok()
        total = int(reply.fields[f"total{kind.title()}Num"])
        count = reply.body.count(f'"{kind}Name"'.encode())
        assert count or first >= total, f"the page at {first} of {total} is empty"
        first += count
        yield list(json.loads(reply.body)[table]) if parse else []
