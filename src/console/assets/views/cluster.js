import { get } from "../lib/api.js";
import { DASH, bytes, count, duration, rate } from "../lib/format.js";
import { column, numbers, table } from "../lib/table.js";
import { REFRESH_MS, badge, card, loader, noBrokers, notice, page } from "../lib/widgets.js";

const DISK_WARNING = 0.85;

/** Adds what the broker says of replication as `own`, and what its master says of it as `link`. */
function withReplication({ brokers, replication }) {
  const links = Object.values(replication).flatMap((status) => status.slaves ?? []);
  return brokers.map((broker) => ({
    ...broker,
    own: replication[broker.address],
    link: links.find((link) => link.address === broker.address),
  }));
}

function state({ error, brokerId, own, link }) {
  if (error) return badge("Unreachable", "bad");
  if (link?.diverged) return badge("Diverged", "bad");
  if (link) return link.inSync ? badge("In sync", "good") : badge("Behind", "warn");
  if (own?.problem) return badge("Not copying", "bad");
  return badge("Up", brokerId === 0 ? "good" : "plain");
}

function disk({ diskRatio }) {
  if (diskRatio == null) return DASH;
  const text = `${Math.round(diskRatio * 100)}%`;
  return diskRatio >= DISK_WARNING ? badge(text, "warn") : text;
}

const COLUMNS = [
  column("Broker", (b) => b.brokerName),
  column("Role", (b) => (b.brokerId === 0 ? "Master" : `Slave ${b.brokerId}`)),
  column("Address", (b) => b.address),
  column("State", null, state),
  numbers("Behind", (b) => (b.link ?? b.own)?.lagBytes, bytes),
  numbers("In/s", (b) => b.inTps, rate),
  numbers("Out/s", (b) => b.outTps, rate),
  numbers("In today", (b) => b.inToday, count),
  column("Disk", (b) => b.diskRatio, disk, "number"),
  numbers(
    "Uptime",
    (b) => Date.now() - b.bootTimestamp,
    (ms) => (ms >= 0 ? duration(ms) : DASH),
  ),
];

function problems(brokers) {
  const hasMaster = (name) => brokers.some((b) => b.brokerName === name && b.brokerId === 0);
  const leaderless = [...new Set(brokers.map((b) => b.brokerName))].filter((n) => !hasMaster(n));
  const troubled = brokers.filter((b) => b.error || b.own?.problem);
  return [
    leaderless.map((name) => notice(`${name} has no master, so it takes no messages.`, "bad")),
    troubled.map((b) =>
      notice(`${b.brokerName} at ${b.address}: ${b.error ?? b.own.problem}`, "warn"),
    ),
  ];
}

function render(data) {
  const brokers = withReplication(data);
  if (brokers.length === 0) return card(null, noBrokers());
  const clusters = [...new Set(brokers.map((b) => b.cluster))];
  const members = (cluster) => brokers.filter((b) => b.cluster === cluster);
  return [problems(brokers), clusters.map((name) => card(name, table(COLUMNS, members(name))))];
}

export function cluster() {
  const content = loader(() => get("cluster"), render, REFRESH_MS);
  return page("Cluster", "Masters, their slaves, and how far each copy is behind.", [], content);
}
