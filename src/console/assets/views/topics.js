import { get, post } from "../lib/api.js";
import { h, put, topicLink } from "../lib/dom.js";
import { field, formDialog, input, select } from "../lib/forms.js";
import { column, numbers, table } from "../lib/table.js";
import {
  badge,
  card,
  empty,
  loader,
  noBrokers,
  page,
  primary,
  toast,
  warning,
} from "../lib/widgets.js";

const SYSTEM_NAME = new RegExp(
  "^(%RETRY%|%DLQ%|rmq_sys_|RMQ_SYS_|CROCKET_|crocket\\.)|_REPLY_TOPIC$|^(TBW102|BenchmarkTest|" +
    "SELF_TEST_TOPIC|OFFSET_MOVED_EVENT|SCHEDULE_TOPIC_XXXX|TRANS_CHECK_MAX_TIME_TOPIC)$",
);
const TYPES = { NORMAL: "Normal", FIFO: "FIFO", DELAY: "Delay", TRANSACTION: "Transaction" };

export const permission = (perm) =>
  ["None", "Write only", "Read only", "Read, write"][(perm >> 1) & 3];

/** One entry for each topic, from the brokers' lists. */
export function mergeTopics(brokers) {
  const templates = new Set(brokers.flatMap((b) => [b.cluster, b.brokerName]));
  const merged = new Map();
  for (const { brokerName, topics } of brokers) {
    for (const { topic, queues, perm, messageType = "NORMAL" } of topics) {
      const system = templates.has(topic) || SYSTEM_NAME.test(topic);
      const entry = merged.get(topic) ?? {
        topic,
        system,
        messageType,
        queues: 0,
        perm,
        brokers: [],
      };
      entry.queues += queues;
      entry.perm |= perm;
      entry.brokers.push(brokerName);
      merged.set(topic, entry);
    }
  }
  return [...merged.values()];
}

function createTopic(brokers, done) {
  const clusters = [...new Set(brokers.map((b) => b.cluster))].map((name) => [name, name]);
  const name = input("topic", { required: true, maxlength: 127 });
  const queues = input("queues", { type: "number", value: 8, min: 1, max: 1024, required: true });
  const fields = [
    field("Name", name, "Letters, digits, hyphens and underscores."),
    field("Cluster", select("cluster", clusters)),
    h(
      "div.row",
      {},
      field("Queues on each broker", queues),
      field("Message type", select("type", Object.entries(TYPES))),
    ),
  ];
  formDialog("Create a topic", fields, "Create", async (values) => {
    await post("topic/create", values);
    toast(`Created the topic ${values.topic}.`);
    done();
  });
}

const COLUMNS = [
  column(
    "Topic",
    (t) => t.topic,
    (t) => topicLink(t.topic),
  ),
  column(
    "Type",
    (t) => (t.system ? "" : t.messageType),
    (t) => (t.system ? badge("System") : badge(TYPES[t.messageType] ?? t.messageType, "info")),
  ),
  column("Permission", (t) => permission(t.perm)),
  column("Brokers", (t) => t.brokers.join(", ")),
  numbers("Queues", (t) => t.queues),
];

function topicList(all) {
  const list = card(null);
  const change = () => draw().querySelector("[type=checkbox]").focus();
  const system = input("system", { type: "checkbox", change });
  const none = empty("No topics yet", "Create one, or let a producer's first send create it.");
  const tools = h("label.row", {}, system, "Show system, retry and dead-letter topics");

  function draw() {
    const rows = all.filter((t) => system.checked || !t.system);
    return put(
      list,
      table(COLUMNS, rows, { none, tools, search: (t) => t.topic, sortBy: "Topic" }),
    );
  }
  return draw();
}

export function topics() {
  let brokers = [];
  const create = primary("Create topic", () => createTopic(brokers, content.reload));
  const content = loader(
    () => get("topics"),
    (data) => {
      brokers = data.brokers;
      create.disabled = brokers.length === 0;
      return [
        warning(data),
        create.disabled ? card(null, noBrokers()) : topicList(mergeTopics(brokers)),
      ];
    },
  );
  create.disabled = true;
  return page("Topics", "What producers send to, and where its queues are.", create, content);
}
