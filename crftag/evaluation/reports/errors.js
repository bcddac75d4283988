// The list of mistakes in context, and its filters.

const ERRORS_AT_ONCE = innerWidth > 600 ? 10 : 5;

const badge = (name, tone) => make("b", { class: tone }, make("bdi", {}, name));

// Words are separated by spaces, unless the example has the `gaps` of its original text.
const gapAfter = (gaps, at) => (gaps ? (gaps[at] ?? "") : " ");

function joinedWords(words, gaps, start = 0, end = words.length) {
  const withGap = (word, at) => (at ? gapAfter(gaps, start + at - 1) : "") + word;
  return words.slice(start, end).map(withGap).join("");
}

// `badges(name)` returns what follows the words of a mark.
function markedWords([words, gaps], marks, cut, tone, badges = (name) => badge(name, tone)) {
  const parts = cut[0] ? ["… "] : [];
  let done = 0;
  const add = (part, end) => {
    parts.push(part, gapAfter(gaps, end - 1));
    done = end;
  };
  for (const [start, end, name] of marks) {
    if (done < start) add(joinedWords(words, gaps, done, start), start);
    add(make("mark", { class: tone }, joinedWords(words, gaps, start, end), badges(name)), end);
  }
  if (done < words.length) add(joinedWords(words, gaps, done), words.length);
  return make("div", { dir: "auto" }, parts, cut[1] ? (gaps ? " …" : "… ") : []);
}

function errorItem([kind, line, words, gold, predicted, cut, gaps]) {
  const text = [words, gaps];
  const place = line === null ? null : make("small", {}, `line ${line}`);
  if (kind === "wrong_label") {
    const both = (name) => [
      badge(name, "for"),
      make("small", {}, " → "),
      badge(predicted[0][2], "against"),
    ];
    return make("li", {}, make("p", {}, place), markedWords(text, gold, cut, "plain", both));
  }
  return make(
    "li",
    {},
    make("p", {}, make("b", {}, kindName(kind)), place),
    make(
      "dl",
      {},
      make("dt", {}, "gold"),
      make("dd", {}, markedWords(text, gold, cut, "for")),
      make("dt", {}, "predicted"),
      make("dd", {}, markedWords(text, predicted, cut, "against")),
    ),
  );
}

// Fills the section, and returns a function that sets its filters.
function errorList(section, { examples, errors, spans, typeConfusions, labelConfusions }) {
  if (!errors) {
    section.append(note("None: every prediction is correct."));
    return null;
  }
  let shown = ERRORS_AT_ONCE;
  let kind = "";
  const names = (side) => {
    const confusions = spans ? typeConfusions : labelConfusions;
    const found = new Set(confusions.map((each) => each[side]).filter((name) => name !== null));
    return [...found].sort(byName).map((name) => [name, name]);
  };
  const search = searchBox("Find a word", reset);
  const gold = menu("Gold", [["", "Any gold"], ...names(1)], reset);
  const predicted = menu("Predicted", [["", "Any prediction"], ...names(2)], reset);
  const kinds = (spans ? ["", "missed", "spurious", "wrong_type", "wrong_boundary"] : []).map(
    (value) => {
      const count = typeConfusions.reduce(
        (sum, each) => sum + (!value || each[0] === value ? each[3] : 0),
        0,
      );
      const click = () => {
        kind = value;
        reset();
      };
      return make(
        "button",
        { value, click },
        kindName(value) || "all",
        make("small", {}, number(count)),
      );
    },
  );
  const status = note();
  const list = make("ol", { class: "errors" });
  const more = make(
    "button",
    {
      class: "more",
      click: () => {
        shown += 50;
        update();
      },
    },
    "Show more",
  );

  function matches(example) {
    const has = (marks, name) => !name || marks.some((mark) => mark[2] === name);
    return (
      (!kind || example[0] === kind) &&
      has(example[3], gold.value) &&
      has(example[4], predicted.value) &&
      contains(joinedWords(example[2], example[6]), search.value)
    );
  }

  function update() {
    const found = examples.filter(matches);
    const among = examples.length < errors ? `the first ${number(examples.length)} of ` : "";
    status.textContent = `${number(found.length)} of ${among}${counted(errors, "error")}${spans ? "" : ", as gold → predicted"}`;
    list.replaceChildren(...found.slice(0, shown).map(errorItem));
    more.hidden = found.length <= shown;
    kinds.forEach((button) => button.setAttribute("aria-pressed", button.value === kind));
  }

  function reset() {
    shown = ERRORS_AT_ONCE;
    update();
  }

  if (spans) section.append(make("div", { class: "tabs" }, kinds));
  section.append(make("div", { class: "controls" }, search, gold, predicted, status), list, more);
  update();
  return (...chosen) => {
    [gold.value, predicted.value] = [chosen[1] ?? "", chosen[2] ?? ""];
    [kind, search.value] = [spans ? chosen[0] : "", ""];
    reset();
    section.scrollIntoView();
  };
}
