"""A Spring Boot application, through RocketMQTemplate and annotated listeners."""

from harness import wait_until
from interop.actors import bodies_of
from interop.clients import using

MODES = ["async", "batch", "oneway", "sync"]


@using("spring-2.3.6")
def test_listeners_get_the_tags_and_the_order_that_the_template_sent(stock, topic):
    application = stock.start("spring", topic=topic)
    paid, orders = (stock.driver.events[f"{application.name}.{x}"] for x in ("paid", "orders"))
    application.call("send", mode="sync", destination=f"{topic}:refunded", body="unwanted")
    for mode in MODES:
        application.call("send", mode=mode, destination=f"{topic}:paid", body=mode)
    sent = [{"id": "order-7", "cents": cents} for cents in range(20)]
    for order in sent:
        application.call("sendOrder", destination=f"{topic}:order", **order)

    wait_until(lambda: len(paid) >= len(MODES) and len(orders) >= len(sent), timeout=60)
    assert sorted(bodies_of(paid)) == MODES
    assert orders == sent
