// The parts that pages are made of.
import { h, put } from "./dom.js";

const TOAST_MS = 8000;

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);
export const notice = (text, tone) => h(`p.notice.${tone}`, { role: "alert" }, text);
export const button = (label, click) => h("button", { type: "button", click }, label);
export const primary = (label, click) => h("button.primary", { type: "button", click }, label);
export const code = (text) => h("code", { title: text }, text);

export function page(title, subtitle, actions, ...content) {
  document.title = `${title} · Crocket`;
  const heading = h("div", {}, h("h1", { tabindex: -1 }, title), h("p.muted", {}, subtitle));
  const header = h("header.row.spread", {}, heading, h("div.row", {}, actions));
  return h("div.stack", {}, header, content);
}

export const card = (title, ...content) =>
  h("section.card", {}, title && h("header.row.spread", {}, h("h2", {}, title)), content);

export const empty = (title, explanation, action) =>
  h("div.state", {}, h("strong", {}, title), h("p", {}, explanation), action);

/** Headline numbers, from an object of labels and values. */
export function figures(values) {
  const figure = ([label, value]) => h("div.card", {}, h("dt", {}, label), h("dd", {}, value));
  return h("dl.figures", {}, Object.entries(values).map(figure));
}

export function facts(values) {
  const fact = ([label, value]) => [h("dt", {}, label), h("dd", {}, value)];
  return h("dl.facts", {}, Object.entries(values).map(fact));
}

export function toast(text) {
  const line = h("p", {}, text);
  document.querySelector(".toasts").append(line);
  setTimeout(() => line.remove(), TOAST_MS);
}

function failure(error, retry) {
  const parts = [h("strong", {}, "This could not be loaded"), h("p", {}, error.message)];
  return h("div.card.state.bad", { role: "alert" }, parts, button("Try again", retry));
}

/** Replaces the content, and keeps the keyboard's place in it. */
function redraw(element, content) {
  const controls = () => [...element.querySelectorAll("a, button, input")];
  const focused = controls().indexOf(document.activeElement);
  put(element, content);
  controls()[focused]?.focus({ preventScroll: true });
}

/**
 * An element that shows a spinner, and then render(await load()) or the failure. Its `reload`
 * does so again, as does the passing of `refreshMs` while the page is in view.
 */
export function loader(load, render, refreshMs) {
  const spinner = h("div.card.state", { role: "status" }, h("div.spinner"), "Loading…");
  const element = h("div.stack", {}, spinner);
  let latest = 0;
  let timer;

  function refresh() {
    if (!element.isConnected) return;
    // Redrawing would undo a selection that the user is about to copy.
    if (document.hidden || !getSelection().isCollapsed) timer = setTimeout(refresh, refreshMs);
    else element.reload();
  }

  element.reload = async () => {
    const turn = ++latest;
    clearTimeout(timer);
    element.setAttribute("aria-busy", "true");
    const outcome = await load().then(
      (data) => () => render(data),
      (error) => () => failure(error, element.reload),
    );
    if (turn !== latest) return;
    element.removeAttribute("aria-busy");
    redraw(element, outcome());
    if (refreshMs) timer = setTimeout(refresh, refreshMs);
  };
  element.reload();
  return element;
}

export const REFRESH_MS = 5000;

/** What the server could not find out, though it answered. */
export const warning = (answer) =>
  answer.warning && notice(`This is incomplete: ${answer.warning}`, "warn");

export const noBrokers = () =>
  empty("No broker has registered", "Start mqbroker with this NameServer as its namesrvAddr.");
