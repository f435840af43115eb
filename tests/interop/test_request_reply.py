"""A producer asks, and gets the answer of whoever consumed the question."""

import pytest

from interop.actors import numbered, unique
from interop.clients import JAVA, using


@using(*JAVA, "go")
def test_each_request_gets_its_own_reply(stock, topic):
    pair = stock.start("request", topic=topic)
    for body in numbered("question", 3):
        assert pair.call("ask", messages=[{"topic": topic, "body": body}]) == f"re: {body}"


@pytest.mark.libcrocket
@pytest.mark.parametrize(("asks", "answers"), [("c", "java-5.5.0"), ("java-5.5.0", "c")])
def test_libcrocket_and_java_answer_each_other(library, broker, topic, asks, answers):
    library(answers).start("request", topic=topic)
    asker = library(asks).start("request", topic=broker.create_topic(unique("unused")))
    for body in ["short", "compressed " * 1000]:
        assert asker.call("ask", messages=[{"topic": topic, "body": body}]) == f"re: {body}"
