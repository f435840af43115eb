import { get, post } from "../lib/api.js";
import { h, href, put } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { formDialog } from "../lib/forms.js";
import { column, numbers, table } from "../lib/table.js";
import {
  badge,
  button,
  card,
  empty,
  figures,
  loader,
  notice,
  page,
  primary,
  toast,
  warning,
} from "../lib/widgets.js";
import { BODY, ID, STORED, place } from "./message.js";

const GROUPS = [
  column(
    "Group",
    (g) => g.group,
    ({ group }) => h("a", { href: href("dead-letters", { group }) }, group),
  ),
  numbers("Waiting", (g) => g.waiting),
  numbers("Stored", (g) => g.total),
];

function groupList() {
  const none = empty(
    "No dead letters",
    "A message comes here when a group has failed it too often.",
  );
  const options = { none, search: (g) => g.group, sortBy: "Waiting" };
  const render = (data) => [warning(data), card(null, table(GROUPS, data.groups, options))];
  const content = loader(() => get("dead-letters/groups"), render);
  return page("Dead letters", "Messages that a consumer group has given up on.", [], content);
}

/** Stops at the number that was confirmed, or letters that fail again would go round for ever. */
function replayAll(group, waiting, done) {
  const text = `Only ${group} gets them, with their keys, tags and ids. The letters stay stored.`;
  const progress = h("p.muted", { role: "status" });
  let replayed = 0;
  async function replay() {
    // Closing the dialog ends the replay after the batch that is under way.
    while (replayed < waiting && progress.isConnected) {
      const batch = await post("dead-letters/replay-all", { group, count: waiting - replayed });
      if (batch.replayed === 0) break;
      replayed += batch.replayed;
      put(progress, `Replayed ${count(replayed)} of ${count(waiting)}…`);
    }
    toast(`Replayed ${plural(replayed, "message")} to ${group}.`);
  }
  const title = `Replay ${plural(waiting, "dead letter")}?`;
  formDialog(title, [h("p", {}, text), progress], "Replay", () => replay().finally(done));
}

function replayOne(group, letter, done) {
  const caveat =
    "Unless it is the oldest that waits, it stays listed, and a replay of all repeats it.";
  const text = [h("p", {}, `Only ${group} gets ${letter.msgId} again.`), h("p.muted", {}, caveat)];
  formDialog("Replay this dead letter?", text, "Replay", async () => {
    await post("dead-letters/replay-one", { group, ...place(letter) });
    toast(`Replayed ${letter.msgId} to ${group}.`);
    done();
  });
}

function letterTable(data, done) {
  const passed = (m) =>
    data.queues.some(
      (q) =>
        q.brokerName === m.brokerName && q.queueId === m.queueId && m.queueOffset < q.replayOffset,
    );
  const columns = [
    ID,
    STORED,
    column("Topic", (m) => m.originTopic, undefined, "narrow"),
    BODY,
    column("State", null, (m) =>
      passed(m) ? badge("Replayed", "good") : badge("Waiting", "warn"),
    ),
    column("", null, (m) => button("Replay", () => replayOne(data.group, m, done)), "number"),
  ];
  const why =
    data.total > 0 ? "Every letter has been replayed." : "This group has no dead letters.";
  return table(columns, data.messages, { none: empty("Nothing is waiting", why) });
}

function tabs(group, all) {
  const tab = (label, extra, current) =>
    h(
      "a",
      { href: href("dead-letters", { group, ...extra }), "aria-current": current && "true" },
      label,
    );
  return h("div.tabs", {}, tab("Waiting", {}, !all), tab("All", { offset: 0 }, all));
}

function groupLetters(parameters) {
  const { group } = parameters;
  let waiting = 0;
  const replay = primary("Replay all waiting", () => replayAll(group, waiting, content.reload));
  const content = loader(
    () => get("dead-letters", parameters),
    (data) => {
      waiting = data.waiting;
      replay.disabled = waiting === 0;
      const cut = `Only the oldest ${data.messages.length} are listed. mqadmin exportDlq has them all.`;
      return [
        warning(data),
        figures({
          Waiting: count(waiting),
          Replayed: count(data.total - waiting),
          Stored: count(data.total),
        }),
        data.truncated && notice(cut, "info"),
        card(null, tabs(group, "offset" in parameters), letterTable(data, content.reload)),
      ];
    },
  );
  replay.disabled = true;
  const owner = h("a.button", { href: href("group", { group }) }, "Consumer group");
  return page(group, "Dead letters", [owner, replay], content);
}

export const deadLetters = (parameters) =>
  parameters.group ? groupLetters(parameters) : groupList();
