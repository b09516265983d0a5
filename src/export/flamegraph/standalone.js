// The viewer in an SVG file of its own. It reads the call tree that flamegraph.c wrote, and replaces the still picture.

const readJson = (id) => JSON.parse(byId(id).textContent);

// Each of the units is a thousand of the one before.
function formatScaled(weight, units, decimals) {
  let step = 0;
  while (step < units.length - 1 && Number((weight / 1000 ** step).toFixed(decimals)) >= 1000) step++;
  return `${(weight / 1000 ** step).toFixed(step ? decimals : 0)} ${units[step]}`;
}

// The same texts as amount_named() gives the still picture.
function formatAmount(weight, { unit, noun }) {
  if (unit === "bytes") return formatScaled(weight, ["B", "kB", "MB", "GB", "TB"], 1);
  if (unit === "nanoseconds") return weight ? formatScaled(weight, ["ns", "µs", "ms", "s"], 2) : "0 s";
  return noun ? counted(weight, noun) : formatCount(weight);
}

// Siblings stay in the file's order, as in the still picture. So the matches are sorted: the heaviest comes first.
class FileOrderTree extends FlameTree {
  compareSiblings(a, b) {
    return a.stacks[0] - b.stacks[0];
  }

  topMatches(search) {
    return [...super.topMatches(search)].sort((a, b) => b.total - a.total).values();
  }
}

class StandaloneViewer extends FlameViewer {
  constructor(about, labels, nodes) {
    super(byId("scroller"));
    this.about = about;
    this.labels = labels.map(([name, place, path, kind, shade]) => ({ name, place, path, kind, shade }));
    const column = (offset) => new Float64Array(nodes.length / 3).map((_, node) => nodes[3 * node + offset]);
    const [links, self] = [linkStacks(column(1)), column(2)];
    this.show(new FileOrderTree(links, { self, totals: sumStacks(links, self) }, Int32Array.from(column(0))));
    this.scroller.addEventListener("scroll", () => this.point(null));
    this.scroller.focus();
    window.addEventListener("resize", () => this.draw());
    window.addEventListener("keydown", (event) => {
      if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "f") return;
      event.preventDefault();
      this.focusSearch();
    });
  }

  label(node) {
    return this.labels[node.parent ? node.key : 0];
  }

  describe(node) {
    const label = this.label(node);
    const weights = this.about.callers ? { Total: node.total } : { Total: node.total, Self: this.tree.self(node) };
    return [labelElement("", label), html("div", "path hint", label.path), this.weightTable(weights)];
  }

  keyMatches(test) {
    return this.labels.map(({ name, place }) => test(name + place));
  }

  formatWeight(weight) {
    const percent = (100 * weight) / this.tree.root.total;
    return [formatAmount(weight, this.about), percent > 0 && percent < 0.01 ? "<0.01%" : `${percent.toFixed(2)}%`];
  }
}

function start() {
  const [about, labels, nodes] = ["about", "labels", "nodes"].map(readJson);
  document.documentElement.removeAttribute("viewBox");
  document.documentElement.classList.add("live");
  byId("title").textContent = byId("title").title = about.title;
  byId("summary").textContent = about.summary;
  byId("notes").append(...about.notes.map((note) => html("li", "", note)));
  for (const kind in about.legend) byId("legend").append(html("li", "", html("span", kind), about.legend[kind]));
  new StandaloneViewer(about, labels, nodes);
}

start();
