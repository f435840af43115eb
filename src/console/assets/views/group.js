import { get } from "../lib/api.js";
import { chart } from "../lib/chart.js";
import { h, href, topicLink } from "../lib/dom.js";
import { count, rate, time } from "../lib/format.js";
import { column, numbers, table } from "../lib/table.js";
import {
  REFRESH_MS,
  card,
  code,
  empty,
  figures,
  loader,
  notice,
  page,
  primary,
  warning,
} from "../lib/widgets.js";
import { resetOffset } from "./reset.js";

const TOPIC = column(
  "Topic",
  (row) => row.topic,
  (row) => topicLink(row.topic),
);

const QUEUES = [
  TOPIC,
  column("Broker", (q) => q.brokerName),
  numbers("Queue", (q) => q.queueId),
  numbers("Broker offset", (q) => q.brokerOffset),
  numbers("Group offset", (q) => q.consumerOffset),
  numbers("Lag", (q) => q.lag),
  numbers("Consumed up to", (q) => q.lastTimestamp, time),
];

const MEMBERS = [
  column("Client id", (c) => c.clientId),
  column("Address", (c) => c.clientAddr),
  column("Language", (c) => c.language),
];

const SUBSCRIPTIONS = [
  TOPIC,
  column("Filter", (s) => s.expressionType),
  column(
    "Expression",
    (s) => s.expression,
    (s) => code(s.expression),
  ),
];

function members({ connections, subscriptions = [] }) {
  if (connections.length === 0) return null;
  const none = empty("No subscriptions", "The members have announced none.");
  const subscribed = card("Subscriptions", table(SUBSCRIPTIONS, subscriptions, { none }));
  return h("div.columns", {}, card("Members", table(MEMBERS, connections)), subscribed);
}

function render(data) {
  const none = empty("No offsets", "This group has not consumed anything, or does not exist.");
  const abandoned = data.connections.length === 0 && data.lag > 0 && !data.warning;
  return [
    warning(data),
    abandoned && notice("No member is connected, so nothing is consuming these messages.", "warn"),
    figures({
      Lag: count(data.lag),
      "In flight": count(data.inflight),
      "Consumed per second": rate(data.consumeTps),
      Members: count(data.connections.length),
    }),
    data.samples.length > 0 &&
      h(
        "div.columns",
        {},
        chart("Lag", data.samples, [{ key: "lag", label: "Messages", tone: "warn" }]),
        chart("Consumed per second", data.samples, [{ key: "outTps", label: "Out", tone: "good" }]),
      ),
    card("Queues", table(QUEUES, data.queues, { none })),
    members(data),
  ];
}

export function group({ group = "" }) {
  let topics = [];
  const reset = primary("Reset offset", () => resetOffset(group, topics, content.reload));
  const content = loader(
    () => get("group", { group }),
    (data) => {
      const all = new Set([...data.queues, ...(data.subscriptions ?? [])].map((row) => row.topic));
      topics = [...all].sort((a, b) => a.startsWith("%") - b.startsWith("%"));
      reset.disabled = topics.length === 0;
      return render(data);
    },
    REFRESH_MS,
  );
  reset.disabled = true;
  const letters = h("a.button", { href: href("dead-letters", { group }) }, "Dead letters");
  return page(group, "Consumer group", [letters, reset], content);
}
