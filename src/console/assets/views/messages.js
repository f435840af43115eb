// The search is in the page's address, so that it can be shared and gone back to.
import { get } from "../lib/api.js";
import { h, href, put } from "../lib/dom.js";
import { plural, timeInput } from "../lib/format.js";
import { field, input } from "../lib/forms.js";
import { column, table } from "../lib/table.js";
import { card, empty, loader, notice, page, warning } from "../lib/widgets.js";
import { BODY, ID, KEYS, STORED } from "./message.js";
import { mergeTopics } from "./topics.js";

const HOUR_MS = 3600000;
const WAYS = { time: "By time", key: "By key", id: "By id" };
const COLUMNS = [ID, STORED, column("Tag", (m) => m.tags, undefined, "narrow"), KEYS, BODY];

function topicChoices() {
  const list = h("datalist", { id: "topic-names" });
  const options = ({ brokers }) =>
    mergeTopics(brokers)
      .filter((t) => !t.system)
      .map((t) => h("option", { value: t.topic }));
  // Without suggestions the field still works.
  get("topics").then(
    (data) => put(list, options(data)),
    () => {},
  );
  return list;
}

function criteria({ by, id, key, begin, end }) {
  if (by === "id")
    return field("Message id or offset id", input("id", { value: id, required: true }));
  if (by === "key") return field("Key", input("key", { value: key, required: true }));
  const moment = (name, ms) =>
    input(name, { type: "datetime-local", step: 1, value: ms > 0 && timeInput(Number(ms)) });
  return [
    field("From", moment("begin", begin)),
    field("Until (empty for now)", moment("end", end)),
  ];
}

function search(by, form) {
  const values = { by };
  for (const [name, value] of new FormData(form)) values[name] = value.trim();
  if (values.begin) values.begin = new Date(values.begin).getTime();
  if (values.end) values.end = new Date(values.end).getTime() + 999;
  if (location.hash === href("messages", values)) dispatchEvent(new Event("hashchange"));
  else location.hash = href("messages", values);
}

function searchForm(query) {
  const { by, topic = "" } = query;
  const tab = ([way, label]) =>
    h(
      "a",
      { href: href("messages", { by: way, topic }), "aria-current": way === by && "true" },
      label,
    );
  const submit = (event) => {
    event.preventDefault();
    search(by, event.target);
  };
  const name = input("topic", { value: topic, list: "topic-names", required: by !== "id" });
  const topicField = field(by === "id" ? "Topic (an offset id needs none)" : "Topic", name);
  const row = h("div.row", {}, topicField, criteria(query), h("button.primary", {}, "Search"));
  const tabs = h("div.tabs", {}, Object.entries(WAYS).map(tab));
  return card(null, tabs, h("form.padded", { submit }, row, topicChoices()));
}

function results(data) {
  const none = empty("No messages found", data.reason ?? "Nothing stored matches this search.");
  const found = plural(data.messages.length, "message");
  return [
    warning(data),
    data.truncated &&
      notice("More messages match. Narrow the search to see them.", "info"),
    card(data.messages.length > 0 && found, table(COLUMNS, data.messages, { none })),
  ];
}

export function messages(parameters) {
  const by = Object.hasOwn(WAYS, parameters.by) ? parameters.by : "time";
  const query = { begin: Date.now() - HOUR_MS, ...parameters, by };
  const complete = { id: query.id, key: query.topic && query.key, time: query.topic }[by];
  const outcome = complete
    ? loader(() => get("messages", query), results)
    : card(null, empty("Find a message", "Search by the time it was stored, its key or its id."));
  return page("Messages", "Searching moves no group's offsets.", [], searchForm(query), outcome);
}
