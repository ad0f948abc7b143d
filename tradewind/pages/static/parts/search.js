// A search box with suggestions, for mouse and keyboard.

import { fill, h } from "./dom.js";

let boxes = 0;

/** `find(text)` gives or promises [{name}], and `choose` is given the one that was picked. */
export function searchBox(label, find, choose) {
  const id = `search-${++boxes}`;
  const list = h("ul", { id, role: "listbox", "aria-label": label, hidden: true });
  const input = h("input", {
    type: "search",
    role: "combobox",
    placeholder: label,
    autocomplete: "off",
    maxlength: 200,
    "aria-label": label,
    "aria-controls": id,
    "aria-expanded": "false",
  });
  let [matches, active, searching] = [[], 0, null];

  function show(open) {
    const option = (match, index) =>
      h("li", match.name, {
        id: `${id}-${index}`,
        role: "option",
        "aria-selected": String(index === active),
        onmousedown: (event) => (event.preventDefault(), pick(match)),
      });
    fill(list, matches.length ? matches.map(option) : h("li.muted", "Nothing matches."));
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
    input.setAttribute("aria-activedescendant", open && matches.length ? `${id}-${active}` : "");
  }

  function pick(match) {
    [input.value, matches] = ["", []];
    show(false);
    if (match) choose(match);
  }

  async function search() {
    const text = input.value;
    const found = text ? await find(text) : [];
    if (text !== input.value) return;
    [matches, active] = [found, 0];
    show(text !== "" && document.activeElement === input);
  }

  input.addEventListener("input", () => (searching = search()));
  input.addEventListener("blur", () => show(false));
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && matches.length) {
      event.preventDefault();
      active = (active + step + matches.length) % matches.length;
      show(true);
    } else if (event.key === "Enter") {
      await searching;
      if (matches.length) pick(matches[active]);
    } else if (event.key === "Escape") pick(null);
  });
  return h(".search", input, list);
}
