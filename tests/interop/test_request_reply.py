"""A producer asks, and gets the answer of whoever consumed the question."""

from interop.actors import numbered
from interop.clients import JAVA, using


@using(*JAVA, "go")
def test_each_request_gets_its_own_reply(stock, topic):
    pair = stock.start("request", topic=topic)
    for body in numbered("question", 3):
        assert pair.call("ask", messages=[{"topic": topic, "body": body}]) == f"re: {body}"
