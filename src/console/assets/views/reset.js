// Moving a group's offsets: choose where to, see the dry run, and only then confirm.
import { get, post } from "../lib/api.js";
import { plural, timeInput } from "../lib/format.js";
import { field, formDialog, input, select } from "../lib/forms.js";
import { column, numbers, table } from "../lib/table.js";
import { card, notice, toast } from "../lib/widgets.js";

const HOUR_MS = 3600000;
const TIMES = { start: 0, end: -1 };
const TARGETS = [
  ["time", "A point in time"],
  ["start", "The oldest message"],
  ["end", "The end, skipping the backlog"],
];

const MOVES = [
  column("Broker", (q) => q.brokerName),
  numbers("Queue", (q) => q.queueId),
  numbers("Offset now", (q) => q.previousOffset),
  numbers("New offset", (q) => q.offset),
];

function confirmReset(request, plan, done) {
  const [repeated, skipped] = [plural(plan.repeated, "message"), plural(plan.skipped, "message")];
  const effect = `The group would repeat ${repeated} and skip ${skipped}.`;
  const content = [
    notice(`${effect} Nothing has changed yet.`, plan.skipped > 0 ? "warn" : "info"),
    card(null, table(MOVES, plan.queues, { pageSize: 8 })),
  ];
  formDialog(`Dry run for ${request.topic}`, content, "Reset offsets", async () => {
    const report = await post("group/reset", request).finally(done);
    toast(`Reset ${request.group} in ${plural(report.queues.length, "queue")}.`);
  });
  // A second press of Enter must not confirm what was never read.
  document.querySelector("dialog:last-of-type .actions button").focus();
}

export function resetOffset(group, topics, done) {
  const value = timeInput(Date.now() - HOUR_MS);
  const moment = input("moment", { type: "datetime-local", step: 1, value, required: true });
  const when = field("Time", moment, "In this browser's time zone.");
  const target = select("target", TARGETS);
  target.addEventListener("change", () => {
    when.hidden = moment.disabled = target.value !== "time";
  });
  const topic = select(
    "topic",
    topics.map((name) => [name, name]),
  );
  const fields = [field("Topic", topic), field("Move to", target), when];
  formDialog(`Reset the offsets of ${group}`, fields, "Preview", async (values) => {
    const time = TIMES[values.target] ?? Math.max(new Date(values.moment).getTime(), 0);
    const request = { group, topic: values.topic, time };
    confirmReset(request, await get("group/plan-reset", request), done);
  });
}
