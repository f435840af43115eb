// A line chart over time. The drawing stretches to its card, so labels are outside it.
import { h, put, svg } from "./dom.js";
import { clock, compact, rate } from "./format.js";
import { card, empty } from "./widgets.js";

const SIZE = 1000;
const STEPS = [0, 1, 2, 3, 4];

/** The least round number that is above `value` and divides well into four steps. */
function ceiling(value) {
  const step = Math.max(value / 4, 1);
  const power = 10 ** Math.floor(Math.log10(step));
  return 4 * power * [1, 2, 3, 5, 10].find((factor) => factor * power >= step);
}

/** Splits the samples where `key` is unknown, so that an outage is a gap and not a zero. */
function runs(samples, key) {
  const all = [[]];
  for (const sample of samples) {
    if (sample[key] == null) all.push([]);
    else all.at(-1).push(sample);
  }
  return all.filter((run) => run.length > 0);
}

function curves(samples, { key, tone }, x, y) {
  return runs(samples, key).map((run) => {
    const line = `M${run.map((s) => `${x(s)},${y(s[key])}`).join("L")}h0`;
    const area = `${line}V${SIZE}H${x(run[0])}Z`;
    const paths = [
      svg("path", { class: "area", d: area }),
      svg("path", { class: "curve", d: line }),
    ];
    return svg("g", { class: tone }, paths);
  });
}

/** `samples` have a `time`, in order. Each of `series` is {key, label, tone}. */
export function chart(title, samples, series) {
  if (samples.length < 2) {
    return card(title, empty("Collecting samples", "The chart starts in a few seconds."));
  }
  const [start, end] = [samples[0].time, samples.at(-1).time];
  const top = ceiling(Math.max(...series.flatMap(({ key }) => samples.map((s) => s[key] ?? 0))));
  const x = (sample) => Math.round((SIZE * (sample.time - start)) / Math.max(end - start, 1));
  const y = (value) => Math.round(SIZE * (1 - value / top));
  const legend = h("div.legend.row");
  const cursor = svg("line", { class: "cursor", y2: SIZE });

  function describe(sample, pointedAt) {
    const entry = (s) => h(`span.series.${s.tone}`, {}, `${s.label} ${rate(sample[s.key])}`);
    put(legend, pointedAt && h("span", {}, clock(sample.time)), series.map(entry));
    cursor.setAttribute("transform", `translate(${x(sample)})`);
    cursor.setAttribute("visibility", pointedAt ? "visible" : "hidden");
  }

  function pointermove(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const at = (SIZE * (event.clientX - box.left)) / box.width;
    describe(
      samples.reduce((a, b) => (Math.abs(x(b) - at) < Math.abs(x(a) - at) ? b : a)),
      true,
    );
  }

  const pointerleave = () => describe(samples.at(-1), false);
  const frame = { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", role: "img" };
  const plot = svg(
    "svg",
    { ...frame, "aria-label": title, pointermove, pointerleave },
    STEPS.map((i) => svg("line", { x2: SIZE, y1: (i * SIZE) / 4, y2: (i * SIZE) / 4 })),
    series.map((s) => curves(samples, s, x, y)),
    cursor,
  );
  const scale = STEPS.map((i) => h("span", {}, compact(top * (1 - i / 4))));
  const times = [start, (start + end) / 2, end].map((ms) => h("span", {}, clock(ms)));
  pointerleave();
  return card(
    null,
    h("header.row.spread", {}, h("h2", {}, title), legend),
    h("div.chart", {}, h("div.scale", {}, scale), plot, h("div.times.row.spread", {}, times)),
  );
}
