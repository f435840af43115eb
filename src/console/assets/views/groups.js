import { get } from "../lib/api.js";
import { groupLink } from "../lib/dom.js";
import { rate } from "../lib/format.js";
import { column, numbers, table } from "../lib/table.js";
import { REFRESH_MS, badge, card, empty, loader, page, warning } from "../lib/widgets.js";

function state({ members, lag }) {
  if (members == null) return badge("Unknown");
  return members > 0 ? badge("Online", "good") : badge("Offline", lag > 0 ? "warn" : "plain");
}

const COLUMNS = [
  column(
    "Group",
    (g) => g.group,
    (g) => groupLink(g.group),
  ),
  column("State", (g) => g.members, state),
  numbers("Members", (g) => g.members),
  numbers("Consumed/s", (g) => g.consumeTps, rate),
  numbers("Lag", (g) => g.lag),
];

export function groupTable(groups, search) {
  const none = empty("No consumer groups yet", "A group appears when its first consumer connects.");
  return table(COLUMNS, groups, { none, search, sortBy: "Lag" });
}

export function groups() {
  const render = (data) => [
    warning(data),
    card(
      null,
      groupTable(data.groups, (g) => g.group),
    ),
  ];
  const content = loader(() => get("groups"), render, REFRESH_MS);
  return page(
    "Consumer groups",
    "Lag is how many stored messages a group has yet to consume.",
    [],
    content,
  );
}
