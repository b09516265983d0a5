// The interactive flame graph. It lays out only the frames that are wide enough to see, and draws only the rows near
// the window, as one path for each colour. So the cost of a redraw follows the size of the screen, not of the profile.
"use strict";

const ROW_HEIGHT = 20;
const RUN_HEIGHT = 6;
const MIN_FRAME_WIDTH = 2;
const MIN_TEXT_WIDTH = 30;
const SPARE_ROWS = 12;
const MAGNIFICATION = 24;
const POINTER_GAP = 14;

const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);

// Strings among the children become text nodes: nothing from the profile is ever parsed as markup.
function html(tag, className, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  element.className = className;
  element.append(...children);
  return element;
}

function place(element, bounds) {
  for (const [property, pixels] of Object.entries(bounds)) element.style[property] = `${pixels}px`;
  return element;
}

// The call tree. Nodes are numbered depth first from the root, 0, and each covers a range of the total weight.
class Tree {
  constructor(labels, numbers) {
    this.labels = labels.map(([name, place, path, kind, shade]) => ({ name, place, path, kind, shade }));
    this.numbers = numbers;
    this.count = numbers.length / 3;
    this.weightBefore = new Float64Array(this.count + 1);
    for (let node = 0; node < this.count; node++) {
      this.weightBefore[node + 1] = this.weightBefore[node] + this.self(node);
    }
    this.starts = new Float64Array(this.count);
    this.depths = new Uint32Array(this.count);
    for (let node = 0; node < this.count; node++) this.placeChildren(node);
  }

  placeChildren(node) {
    let start = this.starts[node];
    for (let child = node + 1; child < this.after(node); child = this.after(child)) {
      this.starts[child] = start;
      this.depths[child] = this.depths[node] + 1;
      start += this.total(child);
    }
  }

  labelIndex(node) { return this.numbers[3 * node]; }
  label(node) { return this.labels[this.labelIndex(node)]; }
  // The first node past this one's subtree.
  after(node) { return node + this.numbers[3 * node + 1]; }
  self(node) { return this.numbers[3 * node + 2]; }
  total(node) { return this.weightBefore[this.after(node)] - this.weightBefore[node]; }
  range(node) { return { from: this.starts[node], to: this.starts[node] + this.total(node) }; }
}

// A query matches as plain text or as a regular expression. A marker such as [gc] is never a character class.
function matcher(query) {
  const includes = (text) => text.toLowerCase().includes(query.toLowerCase());
  if (/^\[[^\]]*\]$/.test(query)) return includes;
  try {
    const pattern = new RegExp(query, "i");
    return (text) => includes(text) || pattern.test(text);
  } catch {
    return includes;
  }
}

class Search {
  constructor(tree, query) {
    const matches = matcher(query);
    const labelMatches = tree.labels.map((label, index) => index > 0 && matches(label.name + label.place));
    this.matchesBefore = new Uint32Array(tree.count + 1);
    // The matches with no match above them: summing only these counts nested ones once.
    this.outermost = [];
    for (let node = 0, covered = 0; node < tree.count; node++) {
      const isMatch = labelMatches[tree.labelIndex(node)];
      this.matchesBefore[node + 1] = this.matchesBefore[node] + isMatch;
      if (!isMatch || node < covered) continue;
      this.outermost.push(node);
      covered = tree.after(node);
    }
    this.outermost.sort((a, b) => tree.total(b) - tree.total(a));
    this.weight = this.outermost.reduce((sum, node) => sum + tree.total(node), 0);
    this.visits = 0;
  }

  matchesAny(first, after) { return this.matchesBefore[after] > this.matchesBefore[first]; }
  // Goes round the matches, heaviest first.
  next() { return this.outermost[this.visits++ % this.outermost.length]; }
}

// The boxes in `view`, by row. A box is a frame, or a run of narrow siblings, and stands for the nodes from `node`
// up to `after`.
function layOut(tree, view, width) {
  const scale = width / (view.to - view.from);
  const rows = [];
  for (let node = 0; node < tree.count; ) {
    const { from, to } = tree.range(node);
    const left = (Math.max(from, view.from) - view.from) * scale;
    const right = (Math.min(to, view.to) - view.from) * scale;
    const isNarrow = !((to - from) * scale >= MIN_FRAME_WIDTH);
    const isVisible = right > left;
    if (isVisible) {
      const after = isNarrow ? tree.after(node) : node + 1;
      addBox((rows[tree.depths[node]] ??= []), { node, after, left, right, isNarrow, depth: tree.depths[node] });
    }
    node = isVisible && !isNarrow ? node + 1 : tree.after(node);
  }
  return rows;
}

function addBox(row, box) {
  const last = row[row.length - 1];
  if (box.isNarrow && last?.isNarrow && last.after === box.node) {
    last.after = box.after;
    last.right = box.right;
  } else {
    row.push(box);
  }
}

// Whole pixels keep the edges sharp. Leaves a gap to the right of the box and below it.
function boundsOf(box, firstRow) {
  const left = Math.round(box.left);
  return {
    left,
    top: (box.depth - firstRow) * ROW_HEIGHT,
    width: Math.max(Math.round(box.right) - left - 1, 1),
    height: (box.isNarrow ? RUN_HEIGHT : ROW_HEIGHT) - 1,
  };
}

function shapeElement([className, outline]) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("class", className);
  path.setAttribute("d", outline);
  return path;
}

function labelElement(className, label) {
  return html("div", className, html("span", "name", label.name), html("span", "place", label.place));
}

// Each of the units is a thousand of the one before.
function formatScaled(weight, units, decimals) {
  let step = 0;
  while (step < units.length - 1 && Number((weight / 1000 ** step).toFixed(decimals)) >= 1000) step++;
  return `${(weight / 1000 ** step).toFixed(step ? decimals : 0)} ${units[step]}`;
}

function formatAmount(weight, { unit, noun }) {
  if (unit === "bytes") return formatScaled(weight, ["B", "kB", "MB", "GB", "TB"], 1);
  if (unit === "nanoseconds") return weight ? formatScaled(weight, ["ns", "µs", "ms", "s"], 2) : "0 s";
  return weight.toLocaleString("en-US") + (noun ? ` ${noun}${weight === 1 ? "" : "s"}` : "");
}

function formatShare(part, whole) {
  const percent = (100 * part) / whole;
  return percent > 0 && percent < 0.01 ? "<0.01%" : `${percent.toFixed(2)}%`;
}

class Viewer {
  constructor(about, tree) {
    this.tree = tree;
    this.about = about;
    this.search = null;
    byId("title").textContent = byId("title").title = about.title;
    byId("summary").textContent = about.summary;
    for (const note of about.notes) byId("notes").append(html("li", "", note));
    for (const [kind, text] of Object.entries(about.legend)) {
      byId("legend").append(html("li", "", html("span", kind), text));
    }
    this.zoomTo(0);
    this.listen();
  }

  listen() {
    byId("rows").addEventListener("click", (event) => this.click(event));
    byId("rows").addEventListener("mousemove", (event) => this.hover(event));
    byId("rows").addEventListener("mouseleave", () => this.showHover(false));
    byId("reset").addEventListener("click", () => this.zoomTo(0));
    byId("search").addEventListener("input", () => this.find(byId("search").value));
    byId("scroller").addEventListener("scroll", () => this.draw());
    window.addEventListener("resize", () => this.zoom(this.view));
    window.addEventListener("keydown", (event) => this.press(event));
    byId("scroller").focus();
  }

  // Shows a range of the weight across the full width. The rows above `depth` are its callers.
  zoom(view) {
    this.view = view;
    // The number of rows decides whether a scroll bar takes some of the width.
    do {
      this.width = byId("rows").clientWidth;
      this.rows = layOut(this.tree, view, this.width);
      place(byId("rows"), { height: this.rows.length * ROW_HEIGHT });
    } while (byId("rows").clientWidth < this.width);
    byId("reset").disabled = view.depth === 0;
    this.draw();
  }

  zoomTo(node) {
    this.zoom({ ...this.tree.range(node), depth: this.tree.depths[node] });
  }

  // A run can hold more frames than there are pixels, so this takes only the part of it around `x`.
  zoomIntoRun(box, x) {
    const weightAt = (pixel) => this.view.from + (pixel / this.width) * (this.view.to - this.view.from);
    const reach = this.width / MAGNIFICATION / 2;
    const from = Math.floor(weightAt(Math.max(box.left, x - reach)));
    const to = Math.ceil(weightAt(Math.min(box.right, x + reach)));
    this.zoom({ from, to, depth: box.depth });
  }

  emphasis(box) {
    if (this.search) return this.search.matchesAny(box.node, box.after) ? "match" : "faded";
    return box.depth < this.view.depth ? "faded" : "";
  }

  draw() {
    const { scrollTop, clientHeight } = byId("scroller");
    const firstRow = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const rows = this.rows.slice(firstRow, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    const shapes = new Map();
    const texts = document.createDocumentFragment();
    for (const box of rows.flat()) this.drawBox(box, boundsOf(box, firstRow), shapes, texts);
    place(byId("window"), { top: firstRow * ROW_HEIGHT, height: rows.length * ROW_HEIGHT });
    byId("shapes").replaceChildren(...Array.from(shapes, shapeElement));
    byId("texts").replaceChildren(texts);
    this.showHover(false);
  }

  drawBox(box, bounds, shapes, texts) {
    const label = this.tree.label(box.node);
    const emphasis = this.emphasis(box);
    const colour = box.isNarrow ? "narrow" : `${label.kind} shade${label.shade}`;
    const className = `${colour} ${emphasis}`;
    const outline = `M${bounds.left} ${bounds.top}h${bounds.width}v${bounds.height}h${-bounds.width}z`;
    shapes.set(className, (shapes.get(className) ?? "") + outline);
    if (!box.isNarrow && bounds.width >= MIN_TEXT_WIDTH) {
      texts.append(place(labelElement(`on-${label.kind} ${emphasis}`, label), bounds));
    }
  }

  pointedAt(event) {
    const origin = byId("rows").getBoundingClientRect();
    const x = event.clientX - origin.left;
    const row = this.rows[Math.floor((event.clientY - origin.top) / ROW_HEIGHT)];
    // Of boxes that share a pixel, the last is the one on show.
    const covers = ({ left, width }) => x >= left && x < left + width + 1;
    return { x, box: row?.findLast((box) => covers(boundsOf(box, 0))) };
  }

  click(event) {
    const { x, box } = this.pointedAt(event);
    if (box?.isNarrow) this.zoomIntoRun(box, x);
    else if (box) this.zoomTo(box.node);
  }

  showHover(isShown) {
    byId("tooltip").hidden = byId("outline").hidden = !isShown;
    byId("rows").classList.toggle("pointing", isShown);
  }

  hover(event) {
    const { box } = this.pointedAt(event);
    this.showHover(Boolean(box));
    if (!box) return;
    place(byId("outline"), boundsOf(box, 0));
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(...(box.isNarrow ? this.describeRun(box) : this.describeFrame(box.node)));
    const left = Math.min(event.clientX + POINTER_GAP, innerWidth - tooltip.offsetWidth - 4);
    const fitsBelow = event.clientY + POINTER_GAP + tooltip.offsetHeight < innerHeight;
    const top = event.clientY + (fitsBelow ? POINTER_GAP : -POINTER_GAP - tooltip.offsetHeight);
    place(tooltip, { left: Math.max(left, 0), top: Math.max(top, 0) });
  }

  describeFrame(node) {
    const label = this.tree.label(node);
    const weights = [this.weightRow("Total", this.tree.total(node))];
    if (!this.about.callers) weights.push(this.weightRow("Self", this.tree.self(node)));
    return [labelElement("", label), html("div", "path", label.path), html("table", "", ...weights)];
  }

  describeRun(box) {
    const weight = this.tree.weightBefore[box.after] - this.tree.weightBefore[box.node];
    return [
      html("div", "name", "Frames too narrow to draw"),
      html("div", "path", "Click to magnify."),
      html("table", "", this.weightRow("Total", weight)),
    ];
  }

  weightRow(heading, weight) {
    const cells = [formatAmount(weight, this.about), formatShare(weight, this.tree.total(0))];
    return html("tr", "", html("th", "", heading), ...cells.map((cell) => html("td", "", cell)));
  }

  find(query) {
    byId("search").value = query;
    this.search = query ? new Search(this.tree, query) : null;
    byId("matched").textContent = this.search ? this.describeMatches(this.search.weight) : "";
    this.draw();
  }

  describeMatches(weight) {
    if (!weight) return "No match";
    return `Matched ${formatShare(weight, this.tree.total(0))} (${formatAmount(weight, this.about)})`;
  }

  visitNextMatch() {
    if (!this.search?.weight) return;
    const node = this.search.next();
    this.zoomTo(node);
    byId("scroller").scrollTop = this.tree.depths[node] * ROW_HEIGHT - byId("scroller").clientHeight / 2;
  }

  // Undoes the search first, and then the zoom.
  escape() {
    if (this.search) this.find("");
    else this.zoomTo(0);
    byId("scroller").focus();
  }

  press(event) {
    if (event.isComposing) return;
    const isTyping = event.target === byId("search");
    const isFind = event.ctrlKey || event.metaKey ? event.key.toLowerCase() === "f" : event.key === "/" && !isTyping;
    if (isFind) {
      byId("search").focus();
      byId("search").select();
    } else if (event.key === "Escape") this.escape();
    else if (event.key === "Enter" && isTyping) this.visitNextMatch();
    else return;
    event.preventDefault();
  }
}

function start() {
  const tree = new Tree(readJson("labels"), readJson("nodes"));
  const root = document.documentElement;
  root.removeAttribute("viewBox");
  root.classList.add("live");
  new Viewer(readJson("about"), tree);
}

start();
