// The interactive flame graph of the SVG file and of the HTML report. It lays out only the frames that are wide enough
// to see, and draws only the rows near the window, as one path for each colour. So the cost of a redraw follows the
// size of the screen, not of the profile.

const ROW_HEIGHT = 20;
const RUN_HEIGHT = 6;
const MIN_TEXT_WIDTH = 30;
const OFFSCREEN_ROWS = 12;
const MAGNIFICATION = 24;

// Whole pixels keep the edges sharp. Leaves a gap to the right of the box and below it.
function boundsOf(box, firstRow = 0) {
  const left = Math.round(box.left);
  const width = Math.max(Math.round(box.right) - left - 1, 1);
  return { left, top: (box.depth - firstRow) * ROW_HEIGHT, width, height: (box.narrow ? RUN_HEIGHT : ROW_HEIGHT) - 1 };
}

function pathElement([className, outline]) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("class", className);
  path.setAttribute("d", outline);
  return path;
}

function labelElement(className, { name, place }) {
  return html("div", className, html("span", "name", name), html("span", "place", place));
}

// The document needs #rows inside `scroller`, as in standalone.xhtml, and #search, #matched, #reset and #tooltip.
// A subclass calls show(), and defines:
//   label(node)           its `name` and `place`, its `kind` and `shade` for viewer.css, and whether it `isSelected`
//   describe(node)        the elements of its tooltip
//   keyMatches(test)      for each key of the tree, whether its text passes the test
//   formatWeight(weight)  the amount and the share, as two texts
class FlameViewer {
  constructor(scroller) {
    this.scroller = scroller;
    byId("rows").addEventListener("click", (event) => this.click(event));
    byId("rows").addEventListener("mousemove", (event) => this.point(this.boxAt(event), event));
    byId("rows").addEventListener("mouseleave", () => this.point(null));
    byId("reset").addEventListener("click", () => this.zoomTo(this.tree.root));
    byId("search").addEventListener("input", () => this.find(byId("search").value));
    byId("search").addEventListener("keydown", (event) =>
      dispatchKey(event, { Enter: () => this.enterNextMatch(), Escape: () => (this.escape(), scroller.focus()) }),
    );
    scroller.addEventListener("scroll", () => this.paint());
    window.addEventListener("keydown", (event) => event.target.matches("input") || dispatchKey(event, this.keys()));
  }

  // The keys that work anywhere outside a text field.
  keys() {
    return { "/": () => this.focusSearch(), Escape: () => this.escape() };
  }

  focusSearch() {
    byId("search").focus();
    byId("search").select();
  }

  // Undoes the search first, and then the zoom.
  escape() {
    if (this.search) this.find("");
    else this.zoomTo(this.tree.root);
  }

  show(tree, zoomed = tree.root) {
    this.tree = tree;
    this.match(byId("search").value);
    this.zoomTo(zoomed);
  }

  // `view` is a range of the weight within `node`, to show across the full width. The rows above `depth` fade.
  zoom(view) {
    this.view = view;
    byId("reset").disabled = view.depth === 0;
    this.draw();
  }

  zoomTo(node) {
    this.zoom({ node, from: node.start, to: node.start + node.total, depth: node.depth });
  }

  // A run can hold more frames than there are pixels, so this zooms only to the part of it around `x`.
  magnify(box, x) {
    const weightAt = (pixel) => this.view.from + (pixel / this.width) * (this.view.to - this.view.from);
    const reach = this.width / MAGNIFICATION / 2;
    const from = Math.floor(weightAt(Math.max(box.left, x - reach)));
    const to = Math.ceil(weightAt(Math.min(box.right, x + reach)));
    this.zoom({ node: box.narrow[0].parent, from, to, depth: box.depth });
  }

  draw() {
    // The number of rows decides whether a scroll bar takes some of the width.
    do {
      this.width = byId("rows").clientWidth;
      this.rows = this.tree.layOut(this.view, this.width);
      this.fitHeight();
    } while (byId("rows").clientWidth < this.width);
    this.point(null);
    this.paint();
  }

  fitHeight() {
    setPixels(byId("rows"), { height: this.rows.length * ROW_HEIGHT });
  }

  emphasis({ node, narrow, depth }) {
    const { search, tree } = this;
    if (!search) return depth < this.view.depth ? "faded" : "";
    return (node ? search.matches(node) : narrow.some((each) => tree.leadsToMatch(each, search))) ? "match" : "faded";
  }

  paint() {
    const { scrollTop, clientHeight } = this.scroller;
    const firstRow = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - OFFSCREEN_ROWS, 0);
    const rows = this.rows.slice(firstRow, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + OFFSCREEN_ROWS);
    const paths = new Map();
    const texts = document.createDocumentFragment();
    let selected = "";
    for (const box of rows.flat()) {
      const [label, emphasis, bounds] = [box.node && this.label(box.node), this.emphasis(box), boundsOf(box, firstRow)];
      const className = `${label ? `${label.kind} shade${label.shade}` : "narrow"} ${emphasis}`;
      const outline = `M${bounds.left} ${bounds.top}h${bounds.width}v${bounds.height}h${-bounds.width}z`;
      paths.set(className, (paths.get(className) ?? "") + outline);
      if (label?.isSelected) selected += outline;
      if (label && bounds.width >= MIN_TEXT_WIDTH)
        texts.append(setPixels(labelElement(`on-${label.kind} ${emphasis}`, label), bounds));
    }
    if (selected) paths.set("selected", selected);
    setPixels(byId("window"), { top: firstRow * ROW_HEIGHT, height: rows.length * ROW_HEIGHT });
    byId("shapes").replaceChildren(...Array.from(paths, pathElement));
    byId("texts").replaceChildren(texts);
  }

  // Of boxes that share a pixel, the last is the one on show.
  boxAt(event) {
    const { x, y } = pointIn(byId("rows"), event);
    const covers = ({ left, width }) => x >= left && x < left + width + 1;
    return this.rows[Math.floor(y / ROW_HEIGHT)]?.findLast((box) => covers(boundsOf(box)));
  }

  click(event) {
    const box = this.boxAt(event);
    if (box?.narrow) this.magnify(box, pointIn(byId("rows"), event).x);
    else if (box) this.enter(box.node);
  }

  // The reader has picked a frame.
  enter(node) {
    this.zoomTo(node);
  }

  // Outlines a box and shows its tooltip at `position`. Without a box, it hides both.
  point(box, position) {
    byId("outline").hidden = !box;
    byId("rows").classList.toggle("pointing", Boolean(box));
    if (!box) return tooltip.hide();
    setPixels(byId("outline"), boundsOf(box));
    tooltip.show(position, box.narrow ? this.describeRun(box.narrow) : this.describe(box.node));
  }

  // `weights` maps the heading of each row to its weight.
  weightTable(weights) {
    return tooltip.table(Object.entries(weights).map(([heading, weight]) => [heading, ...this.formatWeight(weight)]));
  }

  describeRun(nodes) {
    return [
      html("b", "", `${counted(nodes.length, "frame")} too narrow to draw`),
      html("div", "hint", "Click to magnify."),
      this.weightTable({ Total: nodes.reduce((sum, node) => sum + node.total, 0) }),
    ];
  }

  match(query) {
    this.search = query ? new FlameSearch(this.tree, this.keyMatches(matcher(query))) : null;
    const [amount, share] = this.formatWeight(this.search?.weight ?? 0);
    byId("matched").textContent = query && (this.search.weight ? `Matched ${share} (${amount})` : "No match");
  }

  find(query) {
    byId("search").value = query;
    this.match(query);
    this.paint();
  }

  enterNextMatch() {
    if (!this.search?.weight) return;
    this.enter(this.search.next());
    this.scroller.scrollTop = this.view.depth * ROW_HEIGHT - this.scroller.clientHeight / 2;
  }
}
