// The flame graph's controls: zoom, search, inversion, the pointer and the keys.
"use strict";

const MAGNIFICATION = 24;
const NOTABLE_SHARE = 0.06;
const SPARE_ROWS = 7;

class Flame {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice, scroller: byId("flame-scroller"), canvas: byId("flame-canvas") });
    this.switches = { invert: profile.about.inverted, "by-line": false };
    this.rowsInWindow = 0;
    choice.on("scope", () => this.build(this.view?.node));
    choice.on("fn", () => this.paint());
    this.listen();
  }

  listen() {
    for (const id of Object.keys(this.switches)) byId(id).addEventListener("click", () => this.flip(id));
    byId("reset").addEventListener("click", () => this.zoomTo(this.tree.root));
    byId("search").addEventListener("input", () => this.find(byId("search").value));
    byId("search").addEventListener("keydown", (event) =>
      dispatchKey(event, {
        Enter: () => this.visitNextMatch(),
        Escape: () => (this.find(""), this.scroller.focus()),
      }),
    );
    this.canvas.addEventListener("click", (event) => this.click(event));
    this.canvas.addEventListener("mousemove", (event) => this.point(this.boxAt(event), event));
    this.canvas.addEventListener("mouseleave", () => this.point(null));
    this.scroller.addEventListener("blur", () => this.point(null));
    this.scroller.addEventListener("scroll", () => this.paint());
    this.scroller.addEventListener("keydown", (event) => this.steer(event));
    window.addEventListener("keydown", (event) => event.target.tagName === "INPUT" || this.command(event));
  }

  flip(id) {
    this.switches[id] = !this.switches[id];
    this.build();
    this.scroller.scrollTop = 0;
  }

  // Stays zoomed to `zoomed`, a node of the last tree, as far as the new one has it.
  build(zoomed) {
    for (const [id, isOn] of Object.entries(this.switches)) byId(id).ariaPressed = isOn;
    this.tree = new (this.switches.invert ? CallerTree : CalleeTree)(this.choice.weighing, this.switches["by-line"]);
    this.scroller.hidden = !this.tree.root.total;
    byId("flame-blank").hidden = !this.scroller.hidden;
    this.showLegend();
    this.match(byId("search").value);
    this.zoomTo(zoomed ? this.tree.counterpart(zoomed) : this.tree.root);
  }

  showLegend() {
    const { byFunction, sum } = this.choice.weighing;
    const kinds = new Map();
    for (const { id, kind } of this.profile.functions) {
      if (byFunction.total[id]) kinds.set(kind, (kinds.get(kind) ?? 0) + byFunction.self[id]);
    }
    const share = (kind) => (kinds.get(kind) ? ` ${formatShare(kinds.get(kind), sum)}` : "");
    const item = (kind, index) => kinds.has(kind) && legendItem(kind, KIND_NAMES[index] + share(kind));
    byId("flame-legend").replaceChildren(...KINDS.map(item).filter(Boolean));
  }

  // `view` is a range of the weight within `node`, to show across the full width. The rows above `depth` fade.
  zoom(view) {
    this.view = view;
    this.cursor = view.node;
    this.pointed = null;
    byId("reset").disabled = view.depth === 0;
    tooltip.hide();
    this.draw();
  }

  zoomTo(node) {
    this.zoom({ node, from: node.start, to: node.start + node.total, depth: node.depth });
  }

  // A run can hold more frames than there are pixels, so this takes only the part of it around `x`.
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
      this.width = this.scroller.clientWidth;
      this.rows = this.tree.layOut(this.view, this.width);
      this.fitHeight();
    } while (this.scroller.clientWidth < this.width);
    this.paint();
  }

  // Makes room for the rows that have a wide frame. The room never shrinks, or the page would move under the pointer.
  fitHeight() {
    const notable = this.rows.findLastIndex((row) =>
      row.some((box) => box.node && box.right - box.left > NOTABLE_SHARE * this.width),
    );
    this.rowsInWindow = Math.max(this.rowsInWindow, Math.min(notable + SPARE_ROWS, this.rows.length));
    this.scroller.style.height = `${this.rowsInWindow * ROW_HEIGHT}px`;
    byId("flame-rows").style.height = `${Math.max(this.rows.length * ROW_HEIGHT, this.scroller.clientHeight)}px`;
    this.canvas.style.height = 0;
  }

  paint() {
    const { scrollTop, clientHeight } = this.scroller;
    const boxes = this.rows
      .slice(Math.floor(scrollTop / ROW_HEIGHT), Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT))
      .flat();
    const painter = new FlamePainter(this);
    for (const box of boxes) {
      painter.paint(box);
      const isChosen = box.node?.parent && this.tree.fn(box.node) === this.choice.fn;
      if (box === this.pointed || isChosen) painter.outline(box, box === this.pointed ? 2 : 1);
    }
  }

  boxAt(event) {
    const { x, y } = pointIn(byId("flame-rows"), event);
    return this.rows[Math.floor(y / ROW_HEIGHT)]?.find((box) => x >= Math.round(box.left) && x < Math.round(box.right));
  }

  click(event) {
    const box = this.boxAt(event);
    if (box?.narrow) this.magnify(box, pointIn(this.canvas, event).x);
    else if (box) this.enter(box.node);
  }

  enter(node) {
    this.zoomTo(node);
    if (node.parent) this.choice.select(this.tree.fn(node));
  }

  point(box, position) {
    if (box) tooltip.show(position, box.narrow ? this.describeRun(box.narrow) : this.describe(box.node));
    else tooltip.hide();
    this.canvas.classList.toggle("pointing", Boolean(box));
    if (box === this.pointed) return;
    this.pointed = box;
    this.paint();
  }

  amounts(rows) {
    const { weight, sum } = this.tree.weighing;
    return tooltip.table(
      rows.map(([heading, value]) => [heading, formatAmount(value, weight), formatShare(value, sum)]),
    );
  }

  describe(node) {
    if (!node.parent)
      return [
        html("b", "", "all"),
        this.amounts([
          ["Total", node.total],
          ["Without frames", this.tree.weighing.self[0]],
        ]),
      ];
    const fn = this.tree.fn(node);
    const text = this.tree.byLine && this.profile.textAt(this.tree.frame(node));
    return [
      functionLabel(fn, this.tree.place(node)),
      html("div", "hint", fn.path),
      text ? html("code", "", text) : "",
      this.amounts([
        ["Total", node.total],
        ["Self", this.tree.self(node)],
      ]),
    ];
  }

  describeRun(nodes) {
    return [
      html("b", "", `${counted(nodes.length, "frame")} too narrow to draw`),
      html("div", "hint", "Click to magnify."),
      this.amounts([["Total", nodes.reduce((sum, node) => sum + node.total, 0)]]),
    ];
  }

  match(query) {
    const { weight, sum } = this.tree.weighing;
    this.search = query ? new FlameSearch(this.tree, query) : null;
    const matched = this.search?.weight;
    const found = matched ? `Matched ${formatShare(matched, sum)} (${formatAmount(matched, weight)})` : "No match";
    byId("matched").textContent = query && found;
  }

  find(query) {
    byId("search").value = query;
    this.match(query);
    this.paint();
  }

  visitNextMatch() {
    if (!this.search?.weight) return;
    this.enter(this.search.next());
    this.scroller.scrollTop = this.view.depth * ROW_HEIGHT - this.scroller.clientHeight / 2;
  }

  // The keys that work anywhere. Escape undoes the search first, and then the zoom.
  command(event) {
    dispatchKey(event, {
      "/": () => (byId("search").focus(), byId("search").select()),
      i: () => this.flip("invert"),
      l: () => this.flip("by-line"),
      Escape: () => (this.search ? this.find("") : this.zoomTo(this.tree.root)),
    });
  }

  steer(event) {
    const { cursor, tree } = this;
    const siblings = cursor.parent ? tree.children(cursor.parent) : [];
    dispatchKey(event, {
      ArrowUp: () => this.moveCursor(cursor.parent),
      ArrowDown: () => this.moveCursor(tree.children(cursor)[0]),
      ArrowLeft: () => this.moveCursor(siblings[siblings.indexOf(cursor) - 1]),
      ArrowRight: () => this.moveCursor(siblings[siblings.indexOf(cursor) + 1]),
      Enter: () => this.enter(cursor),
    });
  }

  // Zooms to a node that is too narrow to see, or out of view.
  moveCursor(node) {
    if (!node) return;
    const boxOf = () => this.rows[node.depth]?.find((box) => box.node === node);
    if (!boxOf()) this.zoomTo(node);
    this.cursor = node;
    const [left, top] = boundsOf(boxOf());
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top + ROW_HEIGHT - this.scroller.clientHeight, top);
    const origin = byId("flame-rows").getBoundingClientRect();
    this.point(boxOf(), { clientX: origin.left + left, clientY: origin.top + top + ROW_HEIGHT / 2 });
  }
}
