// A sortable table that draws one page at a time, so that it can hold thousands of rows.
import { h, put } from "./dom.js";
import { count } from "./format.js";
import { button, empty } from "./widgets.js";

// What the user chose in each table of this page, which a refresh must not undo.
const choices = new Map();
addEventListener("hashchange", () => choices.clear());

const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  if (typeof a === "string" || typeof b === "string") return collator.compare(a ?? "", b ?? "");
  return (a ?? -1) - (b ?? -1);
}

/** A column is {title, value(row) to sort by, show(row) if that differs, style}. */
export const column = (title, value, show = value, style) => ({ title, value, show, style });
export const numbers = (title, value, format = count) =>
  column(title, value, (row) => format(value(row)), "number");

/**
 * Options: `none`, shown without rows; `search(row)`, the text that a filter box matches; `tools`,
 * put beside that box; `sortBy`, the title of a column; and `pageSize`.
 */
export function table(columns, rows, { none, search, tools, sortBy, pageSize = 25 } = {}) {
  if (rows.length === 0 && !tools) return none;
  const state = choices.get(columns) ?? { page: 0, filter: "", sorted: null, descending: false };
  const body = h("tbody");
  const blank = h("div");
  const range = h("span");
  const previous = button("Previous", () => choose(state.page - 1));
  const next = button("Next", () => choose(state.page + 1));
  const pager = h("div.pager.row.spread", {}, range, h("div.row", {}, previous, next));
  const heads = columns.map(head);
  const grid = h("div.scroller", {}, h("table", {}, h("thead", {}, h("tr", {}, heads)), body));

  function head(c) {
    const label = c.value ? button(c.title, () => sort(c)) : c.title;
    return h("th", { scope: "col", class: c.style }, label);
  }

  function order(c) {
    state.descending = state.sorted === c ? !state.descending : c.style === "number";
    state.sorted = c;
  }

  function sort(c) {
    order(c);
    choose(0);
  }

  function choose(page) {
    choices.set(columns, state);
    draw(page);
  }

  function arrange() {
    const filter = state.filter.trim().toLowerCase();
    const kept = rows.filter((row) => !filter || search(row).toLowerCase().includes(filter));
    const { sorted, descending } = state;
    const direction = descending ? "descending" : "ascending";
    heads.forEach((th, i) => (th.ariaSort = columns[i] === sorted ? direction : null));
    const sign = descending ? -1 : 1;
    return sorted ? kept.sort((a, b) => sign * compare(sorted.value(a), sorted.value(b))) : kept;
  }

  function draw(wanted) {
    const kept = arrange();
    const page = Math.max(Math.min(wanted, Math.ceil(kept.length / pageSize) - 1), 0);
    const first = page * pageSize;
    const shown = kept.slice(first, first + pageSize);
    const cells = (row) => columns.map((c) => h("td", { class: c.style }, c.show(row)));
    state.page = page;
    put(
      body,
      shown.map((row) => h("tr", {}, cells(row))),
    );
    put(range, `${count(first + 1)}–${count(first + shown.length)} of ${count(kept.length)}`);
    previous.disabled = page === 0;
    next.disabled = first + pageSize >= kept.length;
    pager.hidden = kept.length <= pageSize;
    grid.hidden = kept.length === 0;
    const nothing = rows.length === 0 ? none : empty("Nothing matches", "Try a shorter filter.");
    put(blank, grid.hidden && nothing);
  }

  function input(event) {
    state.filter = event.target.value;
    choose(0);
  }

  const box = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", input });
  box.value = state.filter;
  if (sortBy && !state.sorted) order(columns.find((c) => c.title === sortBy));
  draw(state.page);
  return h("div", {}, search && h("div.toolbar.row.spread", {}, box, tools), grid, blank, pager);
}
