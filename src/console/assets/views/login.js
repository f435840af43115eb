import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form, input } from "../lib/forms.js";

export function login(brand, done) {
  document.title = "Sign in · Crocket";
  const attributes = { type: "password", required: true, autocomplete: "current-password" };
  const hint = "The consolePassword of this NameServer.";
  const password = field("Password", input("password", attributes), hint);
  const signIn = form(password, "Sign in", (values) => post("login", values).then(done));
  return h("div.login.card.padded.stack", {}, brand, signIn);
}
