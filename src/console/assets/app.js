// The frame of the page, and which view an address shows.
import { get, post } from "./lib/api.js";
import { h, href, put, svg } from "./lib/dom.js";
import { button, card, empty, page, toast } from "./lib/widgets.js";
import { cluster } from "./views/cluster.js";
import { deadLetters } from "./views/dead-letters.js";
import { group } from "./views/group.js";
import { groups } from "./views/groups.js";
import { login } from "./views/login.js";
import { messages } from "./views/messages.js";
import { overview } from "./views/overview.js";
import { topic } from "./views/topic.js";
import { topics } from "./views/topics.js";

// The first view of a section is the one that its link opens.
const SECTIONS = [
  { label: "Overview", views: { overview }, icon: "M2 10h4l2-6 4 12 2-6h4" },
  { label: "Cluster", views: { cluster }, icon: "M3 3h14v6H3zM3 11h14v6H3zM6 6h1M6 14h1" },
  { label: "Topics", views: { topics, topic }, icon: "M10 3l8 4-8 4-8-4zM2 12l8 4 8-4" },
  { label: "Groups", views: { groups, group }, icon: "M2 10h6m0 0l4-6h6M8 10h10M8 10l4 6h6" },
  { label: "Messages", views: { messages }, icon: "M2 4h16v12H2zM2 5l8 6 8-6" },
  {
    label: "Dead letters",
    views: { "dead-letters": deadLetters },
    icon: "M10 3l8 14H2zM10 9v3m0 2.5v0",
  },
];

const brand = () => h("div.brand", {}, h("img", { src: "logo.svg", alt: "" }), "Crocket");
const notFound = () =>
  page("Not found", "", [], card(null, empty("There is no such page", "Choose one in the menu.")));

function link({ label, views, icon }) {
  const shape = svg("path", { d: icon });
  const picture = svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, shape);
  return h("a", { href: href(Object.keys(views)[0]) }, picture, label);
}

function route() {
  const main = document.querySelector("main");
  if (!main) return;
  const [, name, query] = location.hash.match(/^#\/([^?]+)\??(.*)/) ?? [null, "overview", ""];
  const section = SECTIONS.find(({ views }) => Object.hasOwn(views, name));
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  document.querySelectorAll("nav a").forEach((a, i) => {
    a.ariaCurrent = SECTIONS[i] === section ? "page" : null;
  });
  put(main, (section?.views[name] ?? notFound)(Object.fromEntries(new URLSearchParams(query))));
  scrollTo(0, 0);
  main.querySelector("h1").focus({ preventScroll: true });
}

function showLogin() {
  if (document.querySelector(".login")) return;
  put(document.body, login(brand(), start)).querySelector("input").focus();
}

function showFrame(session) {
  const signOut = () => post("logout").then(showLogin, (error) => toast(error.message));
  const version = h("span", {}, `Version ${session.version}`);
  const footer = h("footer", {}, session.needsPassword && button("Sign out", signOut), version);
  const menu = h("nav", { "aria-label": "Sections" }, SECTIONS.map(link));
  const sidebar = h("aside.sidebar", {}, h("div", {}, brand(), menu, footer));
  put(document.body, h("div.frame", {}, sidebar, h("main")), h("div.toasts", { role: "status" }));
  route();
}

function start() {
  const show = (session) => (session.signedIn ? showFrame(session) : showLogin());
  const fail = (error) =>
    put(
      document.body,
      empty("The console cannot start", error.message, button("Try again", start)),
    );
  return get("session").then(show, fail);
}

addEventListener("hashchange", route);
addEventListener("signedout", showLogin);
start();
