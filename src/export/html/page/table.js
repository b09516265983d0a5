// The table of functions. It sorts and filters them all, and makes rows for the first few.

const ROWS_AT_ONCE = 200;

// A column has a `title`, a `meaning`, and two functions of a function's id: its `value` to sort by, and its `cell`.
function amountColumn(title, meaning, values, { sum, weight }) {
  return { title, meaning, value: (id) => values[id], cell: (id) => amountBar(values[id], sum, weight) };
}

function plainColumn(title, meaning, values, weight) {
  return { title, meaning, value: (id) => values[id], cell: (id) => formatAmount(values[id], weight) };
}

function nameColumn({ functions }) {
  const cell = (id) => titled(functionLabel(functions[id]), `${functions[id].name}\n${functions[id].path}`);
  return { title: "Function", meaning: "", isText: true, value: (id) => functions[id].name.toLowerCase(), cell };
}

function callColumns(choice) {
  const calls = choice.weight.name !== "calls" && choice.wholeRun("calls");
  return calls ? [plainColumn("Calls", "How often it was entered", calls.byFunction.self, calls.weight)] : [];
}

function mixColumns(choice) {
  const mix = instructionMix(choice, (weighing) => weighing.byFunction.self);
  const meaning = "The instructions at which it was sampled. Sorts by the share of vector arithmetic.";
  return mix
    ? [{ title: "Instructions", meaning, value: (id) => mix(id)?.parts[0][1] ?? -1, cell: (id) => mixBar(mix(id)) }]
    : [];
}

function rankColumns({ ranks }, { weight }) {
  if (!ranks?.[weight.name]) return [];
  const values = (index) => ranks[weight.name].functions.map((spread) => spread[index]);
  const meaning = "Of its total in each rank, over the whole run";
  return ["Rank min", "Rank mean", "Rank max"].map((title, index) =>
    plainColumn(title, meaning, values(index), weight),
  );
}

class FunctionTable {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice, sortedBy: "Self", descending: true, body: byId("table").tBodies[0] });
    document.querySelector("main").classList.toggle("wide-table", Boolean(profile.ranks));
    choice.on("scope", () => this.build());
    choice.on("fn", () => this.mark());
    byId("filter").addEventListener("input", () => this.list());
    byId("more").addEventListener("click", () => this.extend());
    byId("table-scroller").addEventListener("keydown", (event) =>
      dispatchKey(event, { ArrowUp: () => this.step(-1), ArrowDown: () => this.step(1) }),
    );
  }

  build() {
    const { profile, choice } = this;
    const { weighing } = choice;
    this.columns = [
      amountColumn("Self", "In the function itself", weighing.byFunction.self, weighing),
      amountColumn("Total", "In the function and all that it calls", weighing.byFunction.total, weighing),
      ...callColumns(choice),
      nameColumn(profile),
      ...mixColumns(choice),
      ...rankColumns(profile, choice),
    ];
    if (!this.columns.some(({ title }) => title === this.sortedBy))
      Object.assign(this, { sortedBy: "Self", descending: true });
    byId("table").tHead.replaceChildren(html("tr", "", ...this.columns.map((column) => this.heading(column))));
    this.list();
  }

  heading(column) {
    return titled(
      html(
        "th",
        column.isText ? "wide" : "",
        button(() => this.sortBy(column), column.title),
      ),
      column.meaning,
    );
  }

  sortBy({ title, isText }) {
    this.descending = title === this.sortedBy ? !this.descending : !isText;
    this.sortedBy = title;
    this.list();
  }

  sort(ids) {
    const index = this.columns.findIndex(({ title }) => title === this.sortedBy);
    const order = this.descending ? "descending" : "ascending";
    [...byId("table").tHead.rows[0].cells].forEach((cell, each) => (cell.ariaSort = each === index ? order : null));
    const values = this.profile.functions.map(({ id }) => this.columns[index].value(id));
    const [sign, { total }] = [this.descending ? -1 : 1, this.choice.weighing.byFunction];
    return ids.sort((a, b) => sign * ((values[a] > values[b]) - (values[a] < values[b])) || total[b] - total[a]);
  }

  list() {
    const { total } = this.choice.weighing.byFunction;
    const present = this.profile.functions.filter(({ id }) => total[id]);
    const query = byId("filter").value;
    const test = matcher(query);
    const kept = query ? present.filter(({ name, place }) => testFunction(test, name, place)) : present;
    this.ids = this.sort(kept.map(({ id }) => id));
    byId("function-count").textContent = (query && `${formatCount(kept.length)} of `) + formatCount(present.length);
    this.body.replaceChildren();
    byId("table-scroller").scrollTop = 0;
    this.extend();
  }

  extend() {
    const shown = this.body.rows.length;
    this.body.append(...this.ids.slice(shown, shown + ROWS_AT_ONCE).map((id) => this.row(id)));
    byId("more").hidden = this.body.rows.length === this.ids.length;
    this.mark();
  }

  row(id) {
    const row = html("tr", "", ...this.columns.map(({ isText, cell }) => html("td", isText ? "wide" : "", cell(id))));
    const afterName = row.querySelector(".wide + td:empty");
    if (afterName) afterName.previousSibling.colSpan = 2;
    afterName?.remove();
    row.addEventListener("click", () => this.choice.select(this.profile.functions[id]));
    return row;
  }

  mark() {
    [...this.body.rows].forEach((row, index) => (row.ariaSelected = this.ids[index] === this.choice.fn?.id));
  }

  // Starts from the top if the chosen function has no row.
  step(by) {
    const index = Math.max(this.ids.slice(0, this.body.rows.length).indexOf(this.choice.fn?.id) + by, 0);
    if (index === this.body.rows.length) this.extend();
    if (index >= this.body.rows.length) return;
    this.choice.select(this.profile.functions[this.ids[index]]);
    this.body.rows[index].scrollIntoView({ block: "nearest" });
  }
}
