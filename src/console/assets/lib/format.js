// Numbers and times as text. What is unknown shows as a dash.

export const DASH = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 2 });
const pad = (number) => String(number).padStart(2, "0");

export const count = (value) => (value == null ? DASH : whole.format(value));
export const rate = (value) =>
  value == null ? DASH : (value < 100 ? tenths : whole).format(value);
export const compact = (value) => short.format(value);
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function bytes(value) {
  if (value == null || value < 0) return DASH;
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${tenths.format(value / 1024 ** power)} ${units[power]}`;
}

export function duration(ms) {
  const units = [
    ["d", 86400000],
    ["h", 3600000],
    ["min", 60000],
    ["s", 1000],
  ];
  const [name, size] = units.find(([, size]) => ms >= size) ?? ["ms", 1];
  return `${Math.floor(ms / size)} ${name}`;
}

export function clock(ms) {
  const at = new Date(ms);
  return [at.getHours(), at.getMinutes(), at.getSeconds()].map(pad).join(":");
}

/** In the browser's time zone. */
export function time(ms) {
  if (!(ms > 0)) return DASH;
  const at = new Date(ms);
  return `${at.getFullYear()}-${pad(at.getMonth() + 1)}-${pad(at.getDate())} ${clock(ms)}`;
}

/** As the value of a datetime-local input. */
export const timeInput = (ms) => time(ms).replace(" ", "T");
