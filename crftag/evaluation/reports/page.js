// Makes the tables sortable, and fills the other sections.

const DATA = JSON.parse(document.getElementById("data").textContent);

function sortable(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const text = (row) => row.cells[column].textContent;
    const value = (row) => Number(text(row).replaceAll(",", ""));
    const compare = column ? (a, b) => value(a) - value(b) : (a, b) => byName(text(a), text(b));
    function click() {
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : column === 0;
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      table.tBodies[0].append(...rows.sort((a, b) => (ascending ? compare(a, b) : compare(b, a))));
    }
    heading.replaceChildren(make("button", { click }, heading.textContent));
  });
  headings[4].firstChild.click();
  if (rows.length > 20) {
    const filter = () => {
      for (const row of rows) row.hidden = !contains(row.cells[0].textContent, search.value);
    };
    const search = searchBox(`Find among ${number(rows.length)} ${headings[0].textContent}s`, filter);
    filter();
    table.parentElement.before(make("div", { class: "controls" }, search));
  }
}

function fill(id, ...children) {
  const section = document.getElementById(id);
  section.append(...children.flat().filter((child) => child !== null));
  tabs(section);
}

document.querySelectorAll("table.scores").forEach(sortable);
fill("scores");
const showErrors = errorList(document.getElementById("errors"), DATA);
fill(
  "confusions",
  DATA.types.length
    ? confusionMap("Spans", DATA.types, DATA.typeConfusions, "span", showErrors)
    : null,
  confusionMap(
    "Tokens",
    DATA.labels,
    DATA.labelConfusions,
    "token",
    DATA.spans ? null : showErrors,
  ),
);
if (DATA.model) {
  if (DATA.model.recall) fill("recall", recallChart(DATA.model.recall));
  fill("curve", learningCurves(DATA.model.curve));
  fill("calibration", calibrationChart(DATA.model));
  fill("transitions", transitionMap(DATA.model));
  fill("features", topFeatures(DATA.model));
}
