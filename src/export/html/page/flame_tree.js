// The trees behind the flame graph. A node's children are worked out when they are first wanted, so the cost follows
// what is on the screen. A node stands for some stacks, and covers the weight from `start` to `start + total`.
"use strict";

const MIN_FRAME_WIDTH = 2;

class FlameTree {
  constructor(weighing, byLine) {
    Object.assign(this, { weighing, byLine, profile: weighing.profile });
    this.keyOf = byLine ? this.profile.frameOf : this.profile.functionOf;
    this.root = { key: -1, parent: null, depth: 0, start: 0, total: weighing.sum, stacks: [0] };
  }

  // The heaviest comes first.
  children(node) {
    if (node.children) return node.children;
    const byKey = new Map();
    this.visitNext(node, (stack, weight) => {
      const key = this.keyOf[stack];
      let child = byKey.get(key);
      if (!child)
        byKey.set(key, (child = { key, parent: node, depth: node.depth + 1, total: 0, stacks: [], weights: [] }));
      child.total += weight;
      child.stacks.push(stack);
      child.weights.push(weight);
    });
    node.children = [...byKey.values()].sort((a, b) => b.total - a.total || a.key - b.key);
    node.children.reduce((start, child) => (child.start = start) + child.total, node.start);
    return node.children;
  }

  // These are not for the root.
  frame(node) {
    return this.profile.frameOf[node.stacks[0]];
  }
  fn(node) {
    return this.profile.functionAt(this.frame(node));
  }
  place(node) {
    return this.byLine ? this.profile.placeAt(this.frame(node)) : this.fn(node).place;
  }

  // The deepest node on the way that `node` took in another tree.
  counterpart(node) {
    const keys = [];
    for (; node.parent; node = node.parent) keys.push(node.key);
    let found = this.root;
    for (const key of keys.reverse()) {
      const child = this.children(found).find((each) => each.key === key);
      if (!child) break;
      found = child;
    }
    return found;
  }

  // The boxes by row. A box is a node, or the run of its `narrow` children.
  layOut({ from, to }, width) {
    const scale = width / (to - from);
    const rows = [];
    const add = (depth, start, end, box) => {
      if (end <= from || start >= to) return false;
      const [left, right] = [(Math.max(start, from) - from) * scale, (Math.min(end, to) - from) * scale];
      return (rows[depth] ??= []).push({ ...box, depth, left, right });
    };
    for (const queue = [this.root]; queue.length;) {
      const node = queue.pop();
      if (!add(node.depth, node.start, node.start + node.total, { node })) continue;
      const children = this.children(node);
      let wide = 0;
      while (wide < children.length && children[wide].total * scale >= MIN_FRAME_WIDTH) queue.push(children[wide++]);
      const [first, last] = [children[wide], children.at(-1)];
      if (first) add(first.depth, first.start, last.start + last.total, { narrow: children.slice(wide) });
    }
    return rows;
  }
}

// From the outermost frame to its callees.
class CalleeTree extends FlameTree {
  visitNext(node, visit) {
    const { after } = this.profile;
    const { totals } = this.weighing;
    for (const stack of node.stacks) {
      for (let child = stack + 1; child < after[stack]; child = after[child])
        if (totals[child]) visit(child, totals[child]);
    }
  }

  self(node) {
    return node.stacks.reduce((sum, stack) => sum + this.weighing.self[stack], 0);
  }
  leadsToMatch(node, search) {
    return node.stacks.some((stack) => search.within[stack]);
  }
}

// From the innermost frame to its callers.
class CallerTree extends FlameTree {
  visitNext(node, visit) {
    const { parent } = this.profile;
    if (node === this.root) this.weighing.self.forEach((weight, stack) => stack && weight && visit(stack, weight));
    else node.stacks.forEach((stack, index) => parent[stack] && visit(parent[stack], node.weights[index]));
  }

  self(node) {
    return node.depth === 1 ? node.total : 0;
  }
  leadsToMatch(node, search) {
    return node.stacks.some((stack) => search.beneath[stack]);
  }
}

// The stacks that hold a frame which matches a query.
class FlameSearch {
  constructor(tree, query) {
    const { profile, weighing } = tree;
    const matches = matcher(query);
    const keyMatches = tree.byLine
      ? profile.frames.function.map(
          (id, frame) => id >= 0 && matches(profile.functionAt(frame).name, profile.placeAt(frame)),
        )
      : profile.functions.map(({ name, place }) => matches(name, place));
    this.tree = tree;
    this.matches = (node) => Boolean(keyMatches[node.key]);
    // Whether the stack or a continuation ends in a match; whether the stack passes through one.
    this.within = Uint8Array.from(tree.keyOf, (key, stack) => stack && keyMatches[key] && weighing.totals[stack] > 0);
    this.beneath = this.within.slice();
    for (let stack = 1; stack < profile.stackCount; stack++) this.beneath[stack] |= this.beneath[profile.parent[stack]];
    for (let stack = profile.stackCount - 1; stack > 0; stack--)
      this.within[profile.parent[stack]] |= this.within[stack];
    this.weight = weighing.self.reduce((sum, weight, stack) => sum + weight * this.beneath[stack], 0);
    this.pending = [];
  }

  // Goes round the matches that have none above them, the heavier branches first.
  next() {
    if (!this.pending.length) this.pending.push(this.tree.root);
    while (this.pending.length) {
      const node = this.pending.pop();
      if (this.matches(node)) return node;
      const promising = this.tree.children(node).filter((child) => this.tree.leadsToMatch(child, this));
      for (const child of promising.reverse()) this.pending.push(child);
    }
    return this.tree.root;
  }
}
