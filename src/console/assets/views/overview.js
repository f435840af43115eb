import { get } from "../lib/api.js";
import { chart } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import { count, rate } from "../lib/format.js";
import { REFRESH_MS, card, figures, loader, noBrokers, page, warning } from "../lib/widgets.js";
import { groupTable } from "./groups.js";

const BUSIEST = 8;

function render(data) {
  if (data.brokers === 0) return [warning(data), card(null, noBrokers())];
  const now = data.samples.at(-1) ?? {};
  const behind = [...data.groups].sort((a, b) => (b.lag ?? 0) - (a.lag ?? 0)).slice(0, BUSIEST);
  const rates = [
    { key: "inTps", label: "In", tone: "info" },
    { key: "outTps", label: "Out", tone: "good" },
  ];
  return [
    warning(data),
    figures({
      Brokers: count(data.brokers),
      "Consumer groups": count(data.groups.length),
      "In per second": rate(now.inTps),
      "Out per second": rate(now.outTps),
      "Total lag": count(now.lag),
    }),
    h(
      "div.columns",
      {},
      chart("Messages per second", data.samples, rates),
      chart("Lag of all groups", data.samples, [{ key: "lag", label: "Messages", tone: "warn" }]),
    ),
    card("Groups with the most lag", groupTable(behind)),
  ];
}

export function overview() {
  const content = loader(() => get("overview"), render, REFRESH_MS);
  return page(
    "Overview",
    "Traffic and lag of every broker that this NameServer knows.",
    [],
    content,
  );
}
