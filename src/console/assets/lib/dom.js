// Builds elements. Strings only ever become text nodes, so no data can turn into markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replaces the children. Arrays are flattened; false, null and undefined are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return element;
}

/** h("a.button", {href, click: listener}, ...children) */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The address of a view. Names go in the query, where any character is safe. */
export function href(view, parameters = {}) {
  const query = String(new URLSearchParams(parameters));
  return `#/${view}${query && "?"}${query}`;
}

export const topicLink = (topic) => h("a", { href: href("topic", { topic }) }, topic);
export const groupLink = (group) => h("a", { href: href("group", { group }) }, group);
