// The report's flame graph: the shared viewer, plus inversion, a frame for each line, selection and the arrow keys.

const NOTABLE_SHARE = 0.06;
const SPARE_ROWS = 7;

// Runs from the innermost frame to its callers.
class InvertedTree extends FlameTree {
  forEachChildStack(node, take) {
    const { parent } = this;
    if (node === this.root) this.selves.forEach((weight, stack) => stack && weight && take(stack, weight));
    else node.stacks.forEach((stack, index) => parent[stack] && take(parent[stack], node.weights[index]));
  }

  self(node) {
    return node.depth === 1 ? node.total : 0;
  }

  leadsToMatch(node, search) {
    return node.stacks.some((stack) => search.atOrInCallers[stack]);
  }
}

// The deepest node of `tree` on the path that leads to `node` in another tree.
function counterpart(tree, node) {
  const keys = [];
  for (; node?.parent; node = node.parent) keys.push(node.key);
  let found = tree.root;
  for (const key of keys.reverse()) {
    const child = tree.children(found).find((each) => each.key === key);
    if (!child) break;
    found = child;
  }
  return found;
}

class ReportViewer extends FlameViewer {
  constructor(profile, choice) {
    super(byId("flame-scroller"));
    Object.assign(this, { profile, choice, rowsInWindow: 0 });
    this.switches = { invert: profile.about.inverted, "by-line": false };
    choice.on("scope", () => this.build(this.view?.node));
    choice.on("fn", () => this.paint());
    for (const id of Object.keys(this.switches)) byId(id).addEventListener("click", () => this.toggle(id));
    this.scroller.addEventListener("blur", () => this.point(null));
    this.scroller.addEventListener("keydown", (event) => this.navigate(event));
  }

  keys() {
    return { ...super.keys(), i: () => this.toggle("invert"), l: () => this.toggle("by-line") };
  }

  toggle(id) {
    this.switches[id] = !this.switches[id];
    this.build();
    this.scroller.scrollTop = 0;
  }

  // Stays zoomed to `zoomed`, a node of the previous tree, as far as the new one has it.
  build(zoomed) {
    const { profile, choice, switches } = this;
    for (const [id, isOn] of Object.entries(switches)) byId(id).ariaPressed = isOn;
    const keyOf = switches["by-line"] ? profile.frameOf : profile.functionOf;
    const tree = new (switches.invert ? InvertedTree : FlameTree)(profile, choice.weighing, keyOf);
    this.scroller.hidden = !tree.root.total;
    byId("flame-blank").hidden = !this.scroller.hidden;
    this.showLegend();
    this.show(tree, counterpart(tree, zoomed));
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

  // The function, the place and perhaps the frame for a key of the tree. The root's key has no function.
  codeOf(key) {
    const { profile } = this;
    const fn = this.switches["by-line"] ? profile.functionAt(key) : profile.functions[key];
    if (!fn || !this.switches["by-line"]) return { fn, place: fn?.place };
    return { fn, place: profile.placeAt(key), frame: key };
  }

  label(node) {
    const { fn, place } = this.codeOf(node.key);
    if (!fn) return { name: "all", place: "", kind: "group", shade: 0 };
    return { name: fn.name, place: ` ${place}`, kind: fn.kind, shade: fn.id % 4, isSelected: fn === this.choice.fn };
  }

  describe(node) {
    const { fn, place, frame } = this.codeOf(node.key);
    const { total: Total } = node;
    if (!fn) return [html("b", "", "all"), this.weightTable({ Total, "Without frames": this.tree.selves[0] })];
    const source = frame !== undefined && this.profile.textAt(frame);
    return [
      functionLabel(fn, place),
      html("div", "hint", fn.path),
      source ? html("code", "", source) : "",
      this.weightTable({ Total, Self: this.tree.self(node) }),
    ];
  }

  keyMatches(test) {
    return (this.switches["by-line"] ? this.profile.frames.function : this.profile.functions).map((_, key) => {
      const { fn, place } = this.codeOf(key);
      return Boolean(fn) && testFunction(test, fn.name, place);
    });
  }

  formatWeight(value) {
    const { weight, sum } = this.choice.weighing;
    return [formatAmount(value, weight), formatShare(value, sum)];
  }

  // Makes room for the rows that have a wide frame. The room never shrinks, or the page would move under the pointer.
  fitHeight() {
    super.fitHeight();
    const notable = this.rows.findLastIndex((row) =>
      row.some((box) => box.node && box.right - box.left > NOTABLE_SHARE * this.width),
    );
    this.rowsInWindow = Math.max(this.rowsInWindow, Math.min(notable + SPARE_ROWS, this.rows.length));
    setPixels(this.scroller, { height: this.rowsInWindow * ROW_HEIGHT });
  }

  zoom(view) {
    this.cursor = view.node;
    super.zoom(view);
  }

  enter(node) {
    super.enter(node);
    if (node.parent) this.choice.select(this.codeOf(node.key).fn);
  }

  navigate(event) {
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

  // Zooms to the node if it is too narrow to see, or out of view.
  moveCursor(node) {
    if (!node) return;
    const boxOf = () => this.rows[node.depth]?.find((box) => box.node === node);
    if (!boxOf()) this.zoomTo(node);
    this.cursor = node;
    const { left, top } = boundsOf(boxOf());
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top + ROW_HEIGHT - this.scroller.clientHeight, top);
    const origin = byId("rows").getBoundingClientRect();
    this.point(boxOf(), { clientX: origin.left + left, clientY: origin.top + top + ROW_HEIGHT / 2 });
  }
}
