// Heat maps of confusions and transitions. Among many labels they show only the most frequent.

const MAP_SIZES = [14, 25, 50];
const NARROW_MAP = 6; // columns that fit any screen
const RANKED_AT_FIRST = 6;

// Rows and columns are {name, special}. `cell` returns {text, about, strength, tone, click} or null.
function heatMap(corner, rows, columns, cell) {
  const readout = note();
  const heading = (item, scope) =>
    make(
      "th",
      { scope, class: item.special ? "special" : null, title: item.name },
      make("span", {}, item.name),
    );
  const body = rows.map((row) =>
    make(
      "tr",
      {},
      heading(row, "row"),
      columns.map((column) => heatCell(cell(row, column), readout)),
    ),
  );
  const head = make(
    "tr",
    {},
    make("td", {}, corner),
    columns.map((each) => heading(each, "col")),
  );
  const upright =
    columns.length < 9 && columns.every((each) => each.special || each.name.length < 7);
  const table = make(
    "table",
    { class: upright ? "map upright" : "map" },
    make("thead", {}, head),
    make("tbody", {}, body),
  );
  return [make("div", { class: "scroll", tabindex: 0 }, table), readout];
}

function heatCell(cell, readout) {
  if (!cell) return make("td");
  const show = () => (readout.textContent = cell.about);
  return make(
    "td",
    {
      class: cell.tone,
      style: `--strength:${cell.strength.toFixed(2)}`,
      title: cell.about,
      pointerenter: show,
    },
    cell.click
      ? make("button", { click: cell.click, "aria-label": cell.about }, cell.text)
      : cell.text,
  );
}

// Calls `draw(query, size)` for the map, and again whenever its controls change.
function mapWithControls(labels, draw) {
  const many = labels > 20;
  const search = searchBox("Find a label", update);
  const sizes = menu(
    "Labels shown",
    MAP_SIZES.map((size) => [size, `${size} labels`]),
    update,
  );
  const view = make("div");
  function update() {
    view.replaceChildren(...draw(search.value, many ? Number(sizes.value) : labels));
  }
  update();
  return [many ? make("div", { class: "controls" }, search, sizes) : null, view];
}

const byName = (a, b) => a.localeCompare(b, "en");
const brief = (count) =>
  count < 1e4
    ? `${count}`
    : count < 1e6
      ? `${Math.round(count / 1e3)}k`
      : `${(count / 1e6).toFixed(1)}M`;

// The labels that take part in the commonest confusions of the labels that match the query, in
// the order of those confusions.
function mostConfused(classes, ranked, query, size) {
  const chosen = new Set();
  const pairs = ranked.map(({ gold, predicted }) =>
    [gold, predicted].filter((name) => name !== null),
  );
  for (const names of [...pairs, ...classes.map(([name]) => [name])]) {
    if (!names.some((name) => contains(name, query))) continue;
    const added = names.filter((name) => !chosen.has(name));
    if (chosen.size + added.length <= size) added.forEach((name) => chosen.add(name));
  }
  return [...chosen];
}

// `pick(kind, gold, predicted)` shows the examples of a cell, where there are any of its unit.
function confusionMap(title, classes, confusions, unit, pick) {
  const key = (...parts) => JSON.stringify(parts);
  const correct = new Map(classes.map(([name, , count]) => [name, count]));
  const cells = new Map();
  for (const [kind, gold, taken, times] of confusions) {
    const predicted = kind === "wrong_boundary" ? null : taken;
    const at = key(kind, gold, predicted);
    cells.set(at, { kind, gold, predicted, times: (cells.get(at)?.times ?? 0) + times });
  }
  const ranked = [...cells.values()].sort((a, b) => b.times - a.times);
  const largest = ranked[0]?.times ?? 1;
  const describe = ({ kind, gold, predicted }) =>
    gold === null || predicted === null
      ? `${gold ?? predicted}, ${kindName(kind)}`
      : `${gold} taken for ${predicted}`;
  const picker = ({ kind, gold, predicted }) => pick && (() => pick(kind, gold, predicted));

  function cell(row, column) {
    if (row.special && column.special) return null;
    const [gold, predicted] = [row, column].map((side) => (side.special ? null : side.name));
    if (gold === predicted) {
      const hits = correct.get(gold);
      const about = `${gold}: ${counted(hits, unit)} correct`;
      return { text: brief(hits), about, strength: 0.24, tone: "for" };
    }
    const kind = row.special ?? column.special ?? (unit === "span" ? "wrong_type" : "wrong_label");
    const found = cells.get(key(kind, gold, predicted));
    if (!found) return null;
    return {
      text: brief(found.times),
      about: `${describe(found)}: ${counted(found.times, unit)}`,
      strength: 0.15 + 0.85 * Math.sqrt(found.times / Math.max(largest, 20)),
      tone: "against",
      click: picker(found),
    };
  }

  function rankedItem(each) {
    const parts = [make("bdi", {}, describe(each)), make("b", {}, number(each.times))];
    const look = { class: "bar against", style: `--share:${(100 * each.times) / largest}%` };
    return make("li", {}, make(pick ? "button" : "div", { ...look, click: picker(each) }, parts));
  }

  function draw(query, size) {
    const names = mostConfused(classes, ranked, query, size).map((name) => ({ name }));
    if (!names.length) return [note("No label matches.")];
    const extra = (...kinds) =>
      unit === "span" ? kinds.map(([special, name]) => ({ special, name })) : [];
    const extraRows = extra(["spurious", "spurious"]);
    const extraColumns = extra(["wrong_boundary", "boundary"], ["missed", "missed"]);
    // A map that may have to scroll starts with its largest cells.
    const wide = names.length + extraColumns.length > NARROW_MAP;
    if (!wide) names.sort((a, b) => byName(a.name, b.name));
    const [rows, columns] = [extraRows, extraColumns].map((extras) =>
      wide ? [...extras, ...names] : [...names, ...extras],
    );
    const part =
      names.length < classes.length
        ? `The ${names.length} most confused of ${number(classes.length)}. `
        : "";
    const [map, readout] = heatMap("predicted →\ngold ↓", rows, columns, cell);
    readout.textContent =
      part + (pick && confusions.length ? "Choose a cell to see its examples." : "");
    const list = growingList({ class: "ranked" }, RANKED_AT_FIRST, rankedItem);
    const matches = (name) => name !== null && contains(name, query);
    list.set(ranked.filter((each) => matches(each.gold) || matches(each.predicted)));
    const heading = ranked.length ? [make("h3", {}, "Commonest confusions")] : [];
    return [map, readout, ...heading, ...list.elements];
  }
  return make(
    "div",
    { class: "panel", "data-title": title },
    mapWithControls(classes.length, draw),
  );
}

function transitionMap({ labels, bigrams, start, end }) {
  const largest = [...bigrams.flat(), ...start, ...end].reduce(
    (a, b) => Math.max(a, Math.abs(b)),
    0,
  );
  if (!largest) return [note("This model has no weights for label bigrams.")];
  const mapped = start.map((_, index) => ({ name: labels[index], index }));

  function cell(row, column) {
    if (row.special && column.special) return null;
    const weight = row.special
      ? start[column.index]
      : column.special
        ? end[row.index]
        : bigrams[row.index][column.index];
    if (!weight) return null;
    return {
      text: Math.abs(weight) < 0.05 ? "" : weight.toFixed(1).replace("-", "−"),
      about: `${row.name} then ${column.name}: ${weight}`,
      strength: Math.abs(weight) / largest,
      tone: weight > 0 ? "for" : "against",
    };
  }

  function draw(query, size) {
    const leading = (items) => items.slice(0, size).sort((a, b) => byName(a.name, b.name));
    const rows = leading(mapped.filter((label) => contains(label.name, query)));
    const edge = (name) => ({ name, special: name });
    const [map, readout] = heatMap(
      "to →\nfrom ↓",
      [edge("start"), ...rows],
      [...leading(mapped), edge("end")],
      cell,
    );
    if (size < labels.length) {
      const held =
        mapped.length < labels.length
          ? ` The page holds ${mapped.length}; crftag inspect shows all.`
          : "";
      readout.textContent = `The ${size} commonest of ${number(labels.length)} labels.${held}`;
    }
    return [map, readout];
  }
  return mapWithControls(labels.length, draw);
}
