// Fields, forms and dialogs.
import { h, put } from "./dom.js";
import { button, notice } from "./widgets.js";

export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

/** `choices` is a list of [value, label]. */
export function select(name, choices, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name }, choices.map(option));
}

/** Calls submit(values), one call at a time, and shows its failure above the buttons. */
export function form(content, label, submit, ...otherButtons) {
  const problem = h("div", { hidden: true });
  const go = h("button.primary", {}, label);
  const buttons = h("div.row.actions", {}, otherButtons, go);

  async function send(event) {
    event.preventDefault();
    go.disabled = problem.hidden = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      put(problem, notice(error.message, "bad")).hidden = false;
    }
    go.disabled = false;
  }

  return h("form.stack", { submit: send }, content, problem, buttons);
}

/** Opens a modal dialog holding build(close). */
export function dialog(title, build, style = "plain") {
  const box = h(`dialog.${style}`, { "aria-label": title, close: () => box.remove() });
  put(
    box,
    h(
      "div.stack",
      {},
      h("h2", {}, title),
      build(() => box.close()),
    ),
  );
  document.body.append(box);
  box.showModal();
}

/** A dialog that closes once submit(values) has succeeded. */
export function formDialog(title, content, label, submit, style) {
  const build = (close) =>
    form(content, label, (values) => submit(values).then(close), button("Cancel", close));
  dialog(title, build, style);
}
