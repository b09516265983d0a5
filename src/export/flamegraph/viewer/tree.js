// The tree behind a flame graph. Stacks are numbered depth first from the empty one, 0, so the stacks that continue
// one lie between its number and `after[number]`.

const MIN_FRAME_WIDTH = 2;

// `sizes` counts, for each stack, itself and the stacks that continue it.
function linkStacks(sizes) {
  const after = Int32Array.from(sizes).map((size, stack) => stack + size);
  const parent = new Int32Array(after.length);
  for (let stack = 0; stack < after.length; stack++) {
    for (let child = stack + 1; child < after[stack]; child = after[child]) parent[child] = stack;
  }
  return { after, parent };
}

// From each stack's self weight to its total.
function sumStacks({ parent }, self) {
  const totals = self.slice();
  for (let stack = self.length - 1; stack > 0; stack--) totals[parent[stack]] += totals[stack];
  return totals;
}

// Runs from the outermost frame to its callees. Sibling stacks with the same key in `keyOf` are one node, which covers
// the weight from `start` to `start + total`. Children are computed on first use, so only what is shown costs.
class FlameTree {
  constructor({ after, parent }, { self, totals }, keyOf) {
    Object.assign(this, { after, parent, selves: self, totals, keyOf });
    this.root = { key: -1, parent: null, depth: 0, start: 0, total: totals[0], stacks: [0] };
  }

  children(node) {
    if (node.children) return node.children;
    const byKey = new Map();
    this.forEachChildStack(node, (stack, weight) => {
      const key = this.keyOf[stack];
      let child = byKey.get(key);
      if (!child)
        byKey.set(key, (child = { key, parent: node, depth: node.depth + 1, total: 0, stacks: [], weights: [] }));
      child.total += weight;
      child.stacks.push(stack);
      child.weights.push(weight);
    });
    node.children = [...byKey.values()].sort(this.compareSiblings);
    node.children.reduce((start, child) => (child.start = start) + child.total, node.start);
    return node.children;
  }

  compareSiblings(a, b) {
    return b.total - a.total || a.key - b.key;
  }

  forEachChildStack(node, take) {
    const { after, totals } = this;
    for (const stack of node.stacks) {
      for (let child = stack + 1; child < after[stack]; child = after[child])
        if (totals[child]) take(child, totals[child]);
    }
  }

  self(node) {
    return node.stacks.reduce((sum, stack) => sum + this.selves[stack], 0);
  }

  // Whether the node, or one below it in the graph, matches.
  leadsToMatch(node, search) {
    return node.stacks.some((stack) => search.atOrInCallees[stack]);
  }

  // The matches that have no match above them, from left to right.
  *topMatches(search) {
    for (const pending = [this.root]; pending.length; ) {
      const node = pending.pop();
      if (search.matches(node)) yield node;
      const below = search.matches(node) ? [] : this.children(node).filter((child) => this.leadsToMatch(child, search));
      for (const child of below.reverse()) pending.push(child);
    }
  }

  // The boxes that show the weight from `from` to `to`, by row. A box is a `node`, or a run of `narrow` siblings.
  layOut({ from, to }, width) {
    const scale = width / (to - from);
    const boxesOf = (nodes) => {
      const boxes = [];
      for (const node of nodes) {
        const left = (Math.max(node.start, from) - from) * scale;
        const right = (Math.min(node.start + node.total, to) - from) * scale;
        if (!(right > left)) continue;
        const [last, { depth }] = [boxes.at(-1), node];
        if (node.total * scale >= MIN_FRAME_WIDTH) boxes.push({ node, depth, left, right });
        else if (!last?.narrow) boxes.push({ narrow: [node], depth, left, right });
        else Object.assign(last, { right }).narrow.push(node);
      }
      return boxes;
    };
    const rows = [];
    for (const pending = boxesOf([this.root]); pending.length; ) {
      const box = pending.pop();
      (rows[box.depth] ??= []).push(box);
      if (box.node) for (const child of boxesOf(this.children(box.node)).reverse()) pending.push(child);
    }
    return rows;
  }
}

// The stacks that hold a matching frame. `keyMatches` has a boolean for each of the tree's keys.
class FlameSearch {
  constructor(tree, keyMatches) {
    const { parent, totals, selves, keyOf } = tree;
    const at = Uint8Array.from(keyOf, (key, stack) => stack && keyMatches[key] && totals[stack] > 0);
    const [atOrInCallers, atOrInCallees] = [at, at.slice()];
    for (let stack = 1; stack < at.length; stack++) atOrInCallers[stack] |= atOrInCallers[parent[stack]];
    for (let stack = at.length - 1; stack > 0; stack--) atOrInCallees[parent[stack]] |= atOrInCallees[stack];
    Object.assign(this, { tree, keyMatches, atOrInCallers, atOrInCallees });
    // Summing self weights counts nested matches once.
    this.weight = selves.reduce((sum, weight, stack) => sum + weight * atOrInCallers[stack], 0);
  }

  matches(node) {
    return Boolean(this.keyMatches[node.key]);
  }

  // Starts again after the last match.
  next() {
    return this.remaining?.next().value ?? (this.remaining = this.tree.topMatches(this)).next().value;
  }
}
