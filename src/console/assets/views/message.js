// One message in full, with its consumers and its trace.
import { get } from "../lib/api.js";
import { groupLink, h } from "../lib/dom.js";
import { DASH, bytes, count, duration, time } from "../lib/format.js";
import { dialog } from "../lib/forms.js";
import { column, numbers, table } from "../lib/table.js";
import { badge, button, card, code, facts, loader, notice, warning } from "../lib/widgets.js";

const STEPS = {
  Pub: "Sent",
  SubBefore: "Delivered",
  SubAfter: "Processed",
  EndTransaction: "Transaction ended",
  Recall: "Recalled",
};

const EVENTS = [
  column(
    "Time",
    (e) => e.timestamp,
    (e) => time(e.timestamp),
  ),
  column("Step", null, (e) => [STEPS[e.type] ?? e.type, e.transactionState].join(" ")),
  column("Group", (e) => e.group),
  column("Client", (e) => e.clientHost),
  column("Result", null, (e) => (e.success ? badge("OK", "good") : badge("Failed", "bad"))),
  numbers(
    "Took",
    (e) => e.costMs,
    (ms) => (ms > 0 ? duration(ms) : DASH),
  ),
];

function progress({ trackType, offsetPassed }) {
  if (trackType === "CONSUMED_BUT_FILTERED") return badge("Filtered out");
  if (trackType === "CONSUME_BROADCASTING") return badge("Broadcasting");
  if (trackType === "UNKNOWN") return badge("Unknown");
  if (offsetPassed) return badge("Offset is past it", "good");
  return badge(trackType === "NOT_ONLINE" ? "Not yet, and offline" : "Not yet", "warn");
}

const TRACKS = [
  column(
    "Group",
    (t) => t.consumerGroup,
    (t) => groupLink(t.consumerGroup),
  ),
  column("Progress", null, progress),
];

/** The fields that find a message again. */
export const place = ({ brokerName, queueId, queueOffset }) => ({
  brokerName,
  queueId,
  queueOffset,
});

const section = (title, ...content) => h("section.stack.tight", {}, h("h3", {}, title), content);
const remark = (text) => h("p.muted", {}, text);

function body(message) {
  const binary = message.body == null;
  return section(
    `Body (${bytes(message.bodySize)}${binary ? ", not text, shown as Base64" : ""})`,
    message.bodyError && notice(message.bodyError, "bad"),
    h("pre", { tabindex: 0 }, message.body ?? message.bodyBase64 ?? message.storedBodyBase64),
    message.bodyTruncated && remark("Only the start is shown. mqadmin queryMsgById saves it all."),
  );
}

function trace({ events, reason }) {
  if (events.length > 0) return card(null, table(EVENTS, events));
  return remark(`No trace: ${reason ?? "no client with tracing turned on has handled it"}.`);
}

function render(data) {
  const { message: m, tracks } = data;
  return [
    warning(data),
    facts({
      "Message id": code(m.msgId),
      "Offset id": code(m.offsetMsgId),
      Topic: m.originTopic === m.topic ? m.topic : `${m.topic}, first sent to ${m.originTopic}`,
      Position: `${m.brokerName}, queue ${m.queueId}, offset ${count(m.queueOffset)}`,
      Sent: `${time(m.bornTimestamp)} from ${m.bornHost}`,
      Stored: `${time(m.storeTimestamp)} on ${m.storeHost}`,
      Retries: count(m.reconsumeTimes),
    }),
    body(m),
    section(
      "Trace",
      loader(() => get("message/trace", { id: m.msgId }), trace),
    ),
    tracks.length > 0 && section("Consumer groups", card(null, table(TRACKS, tracks))),
    section("Properties", facts(m.properties)),
  ];
}

function showMessage(message) {
  const load = () => get("message", { topic: message.topic, ...place(message) });
  const build = (close) => [h("div.corner", {}, button("Close", close)), loader(load, render)];
  dialog("Message", build, "wide");
}

const opener = (m) => h("button.link", { click: () => showMessage(m) }, code(m.msgId));

/** Columns for lists of messages. */
export const ID = column("Message id", (m) => m.msgId, opener);
export const STORED = column(
  "Stored",
  (m) => m.storeTimestamp,
  (m) => time(m.storeTimestamp),
);
export const KEYS = column("Keys", (m) => m.keys.join(" "), undefined, "narrow");
export const BODY = column(
  "Body",
  null,
  (m) => (m.body == null ? badge("Binary") : code(m.body)),
  "rest",
);
