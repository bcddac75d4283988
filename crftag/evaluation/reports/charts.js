// A model's learning curve, precision against recall, calibration and strongest features.

// Round values that cover a range, and the place of a value between the outer two, from 0 to 1.
function linearAxis(low, high, leastStep = 0) {
  const rough = Math.max((high - low) / 5, leastStep) || Math.abs(high) / 10 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  const ticks = Array.from({ length: steps + 1 }, (_, i) =>
    Number(((first + i) * step).toPrecision(10)),
  );
  return { ticks, place: (value) => (value - ticks[0]) / (steps * step) };
}

// Draws at the width it is given, and again when that changes, so that its text keeps its size.
function chart(title, xTitle, xAxis, yAxis, marks) {
  const holder = make("div", { class: "chart" });
  function draw(width) {
    const [left, right, top, bottom] = [56, width - 14, 26, 230];
    const x = (value) => (left + xAxis.place(value) * (right - left)).toFixed(1);
    const y = (value) => (bottom - yAxis.place(value) * (bottom - top)).toFixed(1);
    const text = (at, words, anchor) => make("text", { ...at, "text-anchor": anchor }, words);
    holder.replaceChildren(
      make(
        "svg",
        { width, height: bottom + 40, role: "img", "aria-label": `${title} against ${xTitle}` },
        yAxis.ticks.flatMap((tick) => [
          make("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
          text(
            { x: left - 8, y: y(tick), dy: 4 },
            tick < 1e6 ? number(tick) : `${tick / 1e6}M`,
            "end",
          ),
        ]),
        xAxis.ticks.map((tick) => text({ x: x(tick), y: bottom + 18 }, number(tick), "middle")),
        text({ x: 0, y: 12 }, title, "start"),
        text({ x: (left + right) / 2, y: bottom + 36 }, xTitle, "middle"),
        marks(x, y),
      ),
    );
  }
  draw(300);
  new ResizeObserver(() => holder.clientWidth && draw(holder.clientWidth)).observe(holder);
  return holder;
}

const through = (points, x, y) =>
  points.map(([a, b], i) => `${i ? "L" : "M"}${x(a)} ${y(b)}`).join("");

function dot([a, b], x, y, r, about) {
  return make("circle", { cx: x(a), cy: y(b), r }, make("title", {}, about));
}

function learningCurves(curve) {
  function panel(title, column, scale) {
    const points = curve
      .filter((point) => Number.isFinite(point[0]) && Number.isFinite(point[column]))
      .map((point) => [point[0], scale * point[column]]);
    if (!points.length) return [];
    const values = points.map((point) => point[1]);
    const yAxis = linearAxis(Math.min(...values), Math.max(...values));
    const [iteration, last] = points.at(-1);
    const marks = (x, y) => [
      make("path", { d: through(points, x, y) }),
      ...points.map((point) =>
        dot(point, x, y, points.length > 60 ? 1.5 : 2.5, `${point[0]}: ${number(point[1])}`),
      ),
    ];
    return make(
      "div",
      { class: "panel", "data-title": title },
      note(
        `${title} after each iteration of training: ${number(Number(last.toPrecision(5)))} at iteration ${iteration}.`,
      ),
      chart(title, "Iteration", linearAxis(0, iteration, 1), yAxis, marks),
    );
  }
  const panels = [panel("Objective", 1, 1), panel("Dev score", 2, 100)].flat();
  return panels.length ? panels : [note("This model holds no record of its training.")];
}

function recallChart({ bias, points }) {
  if (!points.length) return note("The model predicted no span with any of these values.");
  const percent = (rate) => (100 * rate).toFixed(2);
  const places = points.map(([, precision, recall]) => [100 * recall, 100 * precision]);
  const about = ([value, precision, recall, f1]) =>
    `Bias ${value}: precision ${percent(precision)}, recall ${percent(recall)}, F1 ${percent(f1)}`;
  const marks = (x, y) => [
    make("path", { d: through(places, x, y) }),
    ...points.map((point, i) => dot(places[i], x, y, point[0] === bias ? 8 : 3.5, about(point))),
  ];
  const axis = (side) => {
    const values = places.map((place) => place[side]);
    return linearAxis(Math.min(...values, 99), Math.max(...values), 1);
  };
  return chart("Precision, %", "Recall, %", axis(0), axis(1), marks);
}

function calibrationChart({ calibration, unit }) {
  if (!calibration.length) return note(`The model predicted no ${unit}.`);
  const most = Math.max(...calibration.map((bin) => bin[2]));
  const points = calibration.map((bin) => [100 * bin[3], 100 * bin[4]]);
  const about = (i) =>
    `${counted(calibration[i][2], unit)} of mean probability ${points[i][0].toFixed(1)}%: ${points[i][1].toFixed(1)}% correct`;
  const marks = (x, y) => [
    make("path", {
      class: "ideal",
      d: through(
        [
          [0, 0],
          [100, 100],
        ],
        x,
        y,
      ),
    }),
    make("path", { d: through(points, x, y) }),
    ...points.map((point, i) =>
      dot(point, x, y, 3 + 8 * Math.sqrt(calibration[i][2] / most), about(i)),
    ),
  ];
  return chart("Correct, %", "Probability, %", linearAxis(0, 100), linearAxis(0, 100), marks);
}

function topFeatures({ labels, features }) {
  const choices = labels.map((name, index) => [index, name]).sort((a, b) => byName(a[1], b[1]));
  const choice = menu("Label", choices, update);
  const view = make("div");
  function update() {
    const sides = features[choice.value];
    const largest = Math.max(...sides.flat().map(([, weight]) => Math.abs(weight)));
    const row = ([name, weight]) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, make("code", {}, make("bdi", {}, name))),
        make(
          "td",
          {
            class: `bar ${weight > 0 ? "for" : "against"}`,
            style: `--share:${(100 * Math.abs(weight)) / largest}%`,
          },
          `${weight > 0 ? "+" : "−"}${Math.abs(weight).toFixed(2)}`,
        ),
      );
    const rows = [...sides[0], ...[...sides[1]].reverse()].map(row);
    view.replaceChildren(
      rows.length
        ? make("table", { class: "weights" }, rows)
        : note("No feature has a weight for this label."),
    );
  }
  choice.value = Math.max(
    0,
    labels.findIndex((name) => name !== "O"),
  );
  update();
  return [
    make("div", { class: "controls" }, note("The strongest evidence for and against"), choice),
    view,
  ];
}
