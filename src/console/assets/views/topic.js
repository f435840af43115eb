import { get, post } from "../lib/api.js";
import { groupLink, h, href } from "../lib/dom.js";
import { count, rate, time } from "../lib/format.js";
import { field, formDialog, input } from "../lib/forms.js";
import { column, numbers, table } from "../lib/table.js";
import {
  REFRESH_MS,
  card,
  empty,
  figures,
  loader,
  page,
  primary,
  toast,
  warning,
} from "../lib/widgets.js";
import { permission } from "./topics.js";

const stored = (queue) => queue.maxOffset - queue.minOffset;

const QUEUES = [
  column("Broker", (q) => q.brokerName),
  numbers("Queue", (q) => q.queueId),
  numbers("First offset", (q) => q.minOffset),
  numbers("Next offset", (q) => q.maxOffset),
  numbers("Messages", stored),
  numbers("Last message", (q) => q.lastUpdateTimestamp, time),
];

const BROKERS = [
  column("Broker", (b) => b.brokerName),
  column("Permission", (b) => permission(b.perm)),
  numbers("Read queues", (b) => b.readQueueNums),
  numbers("Write queues", (b) => b.writeQueueNums),
];

function sendMessage(topic, done) {
  const body = h("textarea", { name: "body", rows: 7, required: true, spellcheck: "false" });
  const fields = [
    field("Body", body, "Consumers of the topic will receive it like any other message."),
    h(
      "div.row",
      {},
      field("Tag", input("tags")),
      field("Keys, separated by spaces", input("keys")),
    ),
  ];
  formDialog(`Send a message to ${topic}`, fields, "Send", async (values) => {
    const { sent } = await post("message/send", { ...values, topic });
    toast(`${sent.sendStatus}: ${sent.msgId} is in queue ${sent.queueId} of ${sent.brokerName}.`);
    done();
  });
}

function render(data) {
  const readers = table([column("Group", (name) => name, groupLink)], data.groups, {
    none: empty("Nobody reads this topic", "A group appears here once it has stored an offset."),
    pageSize: 10,
  });
  const none = empty("No queues", "No broker has reported a queue of this topic.");
  return [
    warning(data),
    figures({
      "Messages stored": count(data.queues.reduce((sum, queue) => sum + stored(queue), 0)),
      "In per second": rate(data.putTps),
      Queues: count(data.queues.length),
      "Consumer groups": count(data.groups.length),
    }),
    card("Queues", table(QUEUES, data.queues, { none })),
    h("div.columns", {}, card("Brokers", table(BROKERS, data.brokers)), card("Read by", readers)),
  ];
}

export function topic({ topic = "" }) {
  const content = loader(() => get("topic", { topic }), render, REFRESH_MS);
  const actions = [
    h("a.button", { href: href("messages", { by: "time", topic }) }, "Browse messages"),
    primary("Send message", () => sendMessage(topic, content.reload)),
  ];
  return page(topic, "Topic", actions, content);
}
