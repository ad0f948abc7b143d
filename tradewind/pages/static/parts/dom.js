// Builds elements. Text only ever becomes a text node, so a name can never be markup.

const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

export const h = (name, ...parts) => build(document.createElement.bind(document), name, parts);

export const svg = (name, ...parts) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, parts);

/** `name` is "tag.class.class". A plain object among the parts holds attributes and listeners. */
function build(create, name, parts) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag || "div");
  if (classes.length) element.classList.add(...classes);
  for (const part of present(parts)) {
    if (part.constructor !== Object) element.append(part);
    else for (const [key, value] of Object.entries(part)) set(element, key, value);
  }
  return element;
}

function set(element, key, value) {
  if (value == null || value === false) return;
  if (key === "style") Object.assign(element.style, value);
  else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
  else element.setAttribute(key, value === true ? "" : value);
}

const present = (parts) => parts.flat(Infinity).filter((part) => part != null && part !== false);

/** Replaces the children, and leaves the keyboard's focus in the same place among them. */
export function fill(element, ...children) {
  const stops = () => [...element.querySelectorAll(FOCUSABLE)];
  const place = stops().indexOf(document.activeElement);
  element.replaceChildren(...present(children));
  if (place >= 0) (stops()[place] ?? stops().at(-1))?.focus({ preventScroll: true });
  return element;
}

/** Also when the element is first laid out, and then before anything is painted. */
export function onResize(element, draw) {
  new ResizeObserver(() => element.clientWidth && draw()).observe(element);
}
