// Heat maps of confusions and transitions. Among many labels they show only the most frequent.

const MAP_SIZES = [14, 25, 50];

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
      class: cell.strength > 0.7 ? `${cell.tone} strong` : cell.tone,
      style: `--strength:${Math.round(100 * cell.strength)}%`,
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

// The labels that take part in the commonest confusions of the labels that match the query.
function mostConfused(classes, confusions, query, size) {
  const chosen = new Set();
  const pairs = confusions.map(([, gold, predicted]) =>
    [gold, predicted].filter((name) => name !== null),
  );
  for (const names of [...pairs, ...classes.map(([name]) => [name])]) {
    if (!names.some((name) => contains(name, query))) continue;
    const added = names.filter((name) => !chosen.has(name));
    if (chosen.size + added.length <= size) added.forEach((name) => chosen.add(name));
  }
  return [...chosen].sort(byName);
}

// `pick(kind, gold, predicted)` shows the examples of a cell, where there are any of its unit.
function confusionMap(title, classes, confusions, unit, pick) {
  const key = (...parts) => JSON.stringify(parts);
  const correct = new Map(classes.map(([name, , count]) => [name, count]));
  const counts = new Map();
  for (const [kind, gold, predicted, times] of confusions) {
    const at = key(kind, gold, kind === "wrong_boundary" ? null : predicted);
    counts.set(at, (counts.get(at) ?? 0) + times);
  }
  const largest = [...counts.values()].reduce((a, b) => Math.max(a, b), 1);

  function cell(row, column) {
    if (row.special && column.special) return null;
    const [gold, predicted] = [row, column].map((side) => (side.special ? null : side.name));
    if (gold === predicted) {
      const hits = correct.get(gold);
      const about = `${gold}: ${counted(hits, unit)} correct`;
      return { text: brief(hits), about, strength: 0.16, tone: "for" };
    }
    const kind = row.special ?? column.special ?? (unit === "span" ? "wrong_type" : "wrong_label");
    const times = counts.get(key(kind, gold, predicted));
    if (!times) return null;
    const what =
      row.special || column.special
        ? `${gold ?? predicted}, ${kindName(kind)}`
        : `${gold} taken for ${predicted}`;
    return {
      text: brief(times),
      about: `${what}: ${counted(times, unit)}`,
      strength: 0.1 + 0.9 * Math.sqrt(times / Math.max(largest, 20)),
      tone: "against",
      click: pick && (() => pick(kind, gold, predicted)),
    };
  }

  function draw(query, size) {
    const names = mostConfused(classes, confusions, query, size).map((name) => ({ name }));
    if (!names.length) return [note("No label matches.")];
    const extra = (...kinds) =>
      unit === "span" ? kinds.map(([special, name]) => ({ special, name })) : [];
    const rows = [...names, ...extra(["spurious", "spurious"])];
    const columns = [...names, ...extra(["wrong_boundary", "boundary"], ["missed", "missed"])];
    const part =
      names.length < classes.length
        ? `The ${names.length} most confused of ${number(classes.length)}. `
        : "";
    const [map, readout] = heatMap("predicted →\ngold ↓", rows, columns, cell);
    readout.textContent =
      part + (pick && confusions.length ? "Choose a cell to see its examples." : "");
    return [map, readout];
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
