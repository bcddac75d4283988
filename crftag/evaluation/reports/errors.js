// The list of mistakes in context, and its filters.

const ERRORS_AT_ONCE = innerWidth > 600 ? 10 : 5;

const badge = (name, tone) => make("b", { class: tone }, make("bdi", {}, name));

// Words are separated by spaces, unless the example has the `gaps` of its original text.
const gapAfter = (gaps, at) => (gaps ? (gaps[at] ?? "") : " ");

function joinedWords(words, gaps, start = 0, end = words.length) {
  const withGap = (word, at) => (at ? gapAfter(gaps, start + at - 1) : "") + word;
  return words.slice(start, end).map(withGap).join("");
}

// `draw(text, name, index)` returns the element of a mark.
function markedWords([words, gaps], marks, cut, draw) {
  const parts = cut[0] ? ["… "] : [];
  let done = 0;
  const add = (part, end) => {
    parts.push(part, gapAfter(gaps, end - 1));
    done = end;
  };
  for (const [index, [start, end, name]] of marks.entries()) {
    if (done < start) add(joinedWords(words, gaps, done, start), start);
    add(draw(joinedWords(words, gaps, start, end), name, index), end);
  }
  if (done < words.length) add(joinedWords(words, gaps, done), words.length);
  return make("div", { dir: "auto" }, parts, cut[1] ? (gaps ? " …" : "… ") : []);
}

// `chosen` are the errors of the example that pass the filters.
function errorItem([[kind, line, words, gold, predicted, cut, gaps], chosen]) {
  const text = [words, gaps];
  const place = line === null ? null : make("small", {}, `line ${line}`);
  if (kind === "wrong_label") {
    const draw = (word, name, index) =>
      make(
        "mark",
        { class: chosen.some((error) => error.index === index) ? "plain" : "plain other" },
        word,
        badge(name, "for"),
        make("small", {}, " → "),
        badge(predicted[index][2], "against"),
      );
    return make("li", {}, make("p", {}, place), markedWords(text, gold, cut, draw));
  }
  const toned = (tone) => (span, name) => make("mark", { class: tone }, span, badge(name, tone));
  return make(
    "li",
    {},
    make("p", {}, make("b", {}, kindName(kind)), place),
    make(
      "dl",
      {},
      make("dt", {}, "gold"),
      make("dd", {}, markedWords(text, gold, cut, toned("for"))),
      make("dt", {}, "predicted"),
      make("dd", {}, markedWords(text, predicted, cut, toned("against"))),
    ),
  );
}

// An example is one error of spans, or a sentence with an error for each wrong label.
// `phrases` are the words of each of an error's marks.
function errorsOf([kind, , words, gold, predicted]) {
  const error = (own, other, index) => ({
    kind,
    gold: own[0]?.[2],
    predicted: other[0]?.[2],
    phrases: [...own, ...other].map(([start, end]) => words.slice(start, end)),
    index,
  });
  if (kind !== "wrong_label") return [error(gold, predicted)];
  return gold.map((mark, index) => error([mark], [predicted[index]], index));
}

const folded = (text) => text.normalize().toLowerCase().replace(/\s/g, "");

// Whether the folded query is one of the words, or several in a row.
function hasWords(words, query) {
  return words.some((_, at) => {
    let run = "";
    while (at < words.length && run.length < query.length) run += folded(words[at++]);
    return run === query;
  });
}

// Fills the section, and returns a function that sets its filters.
function errorList(section, { examples, errors, spans, typeConfusions, labelConfusions }) {
  if (!errors) {
    section.append(note("None: every prediction is correct."));
    return null;
  }
  const quoted = examples.map((example) => [example, errorsOf(example)]);
  const quotedErrors = quoted.flatMap(([, its]) => its);
  const vocabulary = [...new Set(quotedErrors.flatMap((error) => error.phrases.flat()))];
  const confusions = (spans ? typeConfusions : labelConfusions).map(
    ([kind, gold, predicted, times]) => ({ kind, gold, predicted, times }),
  );
  const names = (side) => {
    const found = new Set(confusions.map((each) => each[side]).filter((name) => name !== null));
    return [...found].sort(byName).map((name) => [name, name]);
  };
  const search = searchBox("Find a word in error", update);
  const completions = make("datalist", { id: "completions" });
  search.setAttribute("list", completions.id);
  const gold = menu("Gold", [["", "Any gold"], ...names("gold")], update);
  const predicted = menu("Predicted", [["", "Any prediction"], ...names("predicted")], update);
  const kindNames = spans ? ["", "missed", "spurious", "wrong_type", "wrong_boundary"] : [""];
  // The buttons stand for this menu, which is not shown.
  const kind = menu("Kind", kindNames.map((value) => [value, value]), update);
  const kinds = kindNames.map((value) => {
    const click = () => {
      kind.value = value;
      update();
      remember();
    };
    return make("button", { value, click }, kindName(value) || "all", make("small"));
  });
  const clear = make("button", { class: "clear", click: () => choose() }, "Clear filters");
  const status = note();
  const list = growingList({ class: "errors" }, ERRORS_AT_ONCE, errorItem);

  function update() {
    const query = folded(search.value);
    const passes = (error, ofKind = kind.value) =>
      (!ofKind || error.kind === ofKind) &&
      (!gold.value || error.gold === gold.value) &&
      (!predicted.value || error.predicted === predicted.value) &&
      (!query || error.phrases.some((words) => hasWords(words, query)));
    // The confusions count every error, but only the quoted ones have words.
    const candidates = (query ? quotedErrors : confusions).filter((each) => passes(each, ""));
    const count = (ofKind) =>
      candidates.reduce((sum, each) => sum + (passes(each, ofKind) ? (each.times ?? 1) : 0), 0);
    const found = quoted
      .map(([example, its]) => [example, its.filter((error) => passes(error))])
      .filter(([, chosen]) => chosen.length);
    const listed = found.reduce((sum, [, chosen]) => sum + chosen.length, 0);
    const total = count(kind.value);

    const among = query && quotedErrors.length < errors ? `the ${number(quotedErrors.length)} quoted of ` : "";
    status.textContent =
      `${number(total)} of ${among}${counted(errors, "error")}` +
      (listed < total ? `, ${number(listed)} quoted` : "") +
      (spans ? "" : ` in ${counted(found.length, "sentence")}, as gold → predicted`);
    list.set(found);
    for (const button of kinds) {
      button.setAttribute("aria-pressed", button.value === kind.value);
      button.lastChild.textContent = number(count(button.value));
    }
    clear.hidden = ![search, gold, predicted, kind].some((control) => control.value);
    const begun = query ? vocabulary.filter((word) => folded(word).startsWith(query)) : [];
    completions.replaceChildren(...begun.slice(0, 10).map((value) => make("option", { value })));
  }

  // Sets all the filters, and moves the focus to their heading.
  function choose(...chosen) {
    [gold.value, predicted.value] = [chosen[1] ?? "", chosen[2] ?? ""];
    [kind.value, search.value] = [spans ? (chosen[0] ?? "") : "", ""];
    update();
    remember();
    section.querySelector("h2").focus({ preventScroll: true });
  }

  if (spans) section.append(make("div", { class: "tabs" }, kinds));
  const controls = [search, completions, gold, predicted, clear, status];
  section.append(make("div", { class: "controls" }, controls), ...list.elements);
  update();
  return (...chosen) => {
    choose(...chosen);
    section.scrollIntoView();
  };
}
