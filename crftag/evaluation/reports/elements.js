// Building blocks. A user's text enters the page only as text nodes and attribute values.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "circle", "text", "title"]);

function make(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const kindName = (kind) => kind.replace("_", " ");
const contains = (text, part) => text.toLowerCase().includes(part.trim().toLowerCase());
const note = (text = "") => make("p", { class: "note", "aria-live": "polite" }, text);

// The controls' values are kept in the history entry, so Back and Reload return to the same view.
const CONTROLS = new Map();

function remember() {
  history.replaceState(new Map([...CONTROLS].map(([key, control]) => [key, control.value])), "");
}

function remembered(label, control, event, changed) {
  const key = `${CONTROLS.size} ${label}`;
  CONTROLS.set(key, control);
  control.setAttribute("aria-label", label);
  control.autocomplete = "off"; // or the browser would restore it after the view is drawn
  if (history.state?.has(key)) control.value = history.state.get(key);
  if (control.selectedIndex < 0) control.selectedIndex = 0;
  control.addEventListener(event, changed);
  control.addEventListener(event, remember);
  return control;
}

function searchBox(label, changed) {
  return remembered(label, make("input", { type: "search", placeholder: label }), "input", changed);
}

// `choices` are [value, text] pairs.
function menu(label, choices, changed) {
  const options = choices.map(([value, text]) => make("option", { value }, text));
  return remembered(label, make("select", {}, options), "change", changed);
}

// Shows the first items of a list, with a button for more. `set(items)` starts again.
function growingList(attributes, atFirst, draw) {
  let items = [];
  const list = make("ol", attributes);
  const more = make("button", { class: "more", click: () => grow(50) }, "Show more");
  function grow(count) {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + count).map(draw));
    more.hidden = list.children.length === items.length;
  }
  function set(found) {
    items = found;
    list.replaceChildren();
    grow(atFirst);
  }
  return { elements: [list, more], set };
}

// Shows one of a section's panels at a time, with buttons beside its heading.
function tabs(section) {
  const panels = [...section.querySelectorAll(".panel")];
  const buttons = panels.map((panel, i) =>
    make("button", { click: () => choose(i) }, panel.dataset.title),
  );
  function choose(chosen) {
    panels.forEach((panel, i) => (panel.hidden = i !== chosen));
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
  }
  choose(0);
  section.querySelectorAll(".panel > h3").forEach((heading) => heading.remove());
  if (panels.length > 1) section.firstElementChild.after(make("div", { class: "tabs" }, buttons));
}
