// The profile as data.h packs it, and sums over a part of it.

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// The keys of a grid come as differences.
function accumulateKeys(grid) {
  for (const column of [grid.lane, grid.slice, grid.item]) {
    for (let row = 1; row < column.length; row++) column[row] += column[row - 1];
  }
}

// Stacks are numbered as in the flame graph viewer's tree.js.
class Profile {
  constructor(data) {
    Object.assign(this, data);
    this.functions = data.functions.map(([name, place, path, firstLine, kind, meanCall, longestCall], id) => ({
      id,
      name,
      place,
      path,
      firstLine,
      kind: KINDS[kind],
      meanCall,
      longestCall,
    }));
    [this.entries, this.timeline?.stacks, this.timeline?.activity].filter(Boolean).forEach(accumulateKeys);
    const column = (offset) => Array.from({ length: data.frames.length / 3 }, (_, id) => data.frames[3 * id + offset]);
    this.frames = { function: column(0), file: column(1), line: column(2) };
    this.stackCount = data.stacks.size.length;
    this.frameOf = Int32Array.from(data.stacks.frame);
    this.functionOf = this.frameOf.map((id, stack) => (stack ? this.frames.function[id] : -1));
    Object.assign(this, linkStacks(data.stacks.size));
  }

  weight(name) {
    return this.about.weights.find((weight) => weight.name === name);
  }
  functionAt(frame) {
    return this.functions[this.frames.function[frame]];
  }

  // `file:line`, or as much of that as is known.
  placeAt(frame) {
    const line = this.frames.line[frame];
    return line ? `${this.files[this.frames.file[frame]].name}:${line}` : this.functionAt(frame).place;
  }

  textAt(frame) {
    return this.sourceLine(this.frames.file[frame], this.frames.line[frame])?.trim() ?? "";
  }

  // Undefined if the profile lacks the line.
  sourceLine(fileId, line) {
    const file = this.files[fileId];
    if (!file) return undefined;
    file.lines ??= new Map(file.source);
    return file.lines.get(line);
  }

  // `lanes` is a set, where empty means all. `range` is in slices of the timeline, or null.
  weigh(weight, lanes, range) {
    const { lane, slice, item, weights } = range ? this.timeline.stacks : this.entries;
    const values = weights[weight.name];
    const self = new Float64Array(this.stackCount);
    for (let row = 0; row < values.length; row++) {
      if (lanes.size && !lanes.has(lane[row])) continue;
      if (!range || (slice[row] >= range.from && slice[row] < range.to)) self[item[row]] += values[row];
    }
    return new Weighing(this, weight, self);
  }
}

// One weight of every stack.
class Weighing {
  constructor(profile, weight, self) {
    Object.assign(this, { profile, weight, self, totals: sumStacks(profile, self) });
    this.sum = this.totals[0];
  }

  // Self and total weights for `count` groups of stacks. `groupOf` gives -1 for a stack in none. A stack that continues
  // another of its group adds nothing to the total, so recursion counts once.
  group(count, groupOf) {
    const [self, total, coveredUntil] = [new Float64Array(count), new Float64Array(count), new Int32Array(count)];
    for (let stack = 1; stack < this.self.length; stack++) {
      const group = this.totals[stack] ? groupOf(stack) : -1;
      if (group < 0) continue;
      self[group] += this.self[stack];
      if (stack < coveredUntil[group]) continue;
      total[group] += this.totals[stack];
      coveredUntil[group] = this.profile.after[stack];
    }
    return { self, total };
  }

  get byFunction() {
    const { functions, functionOf } = this.profile;
    return (this.functionSums ??= this.group(functions.length, (stack) => functionOf[stack]));
  }

  // The function with the most self weight. One that has source lines is preferred, unless it is far lighter.
  defaultFunction() {
    const { functions, frames } = this.profile;
    const { self } = this.byFunction;
    const heaviest = (ids) => ids.reduce((best, id) => (self[id] > (self[best] ?? 0) ? id : best), -1);
    const overall = heaviest(functions.map(({ id }) => id));
    const withLines = heaviest(frames.function.filter((_, frame) => frames.line[frame]));
    return functions[self[withLines] >= self[overall] / 4 ? withLines : overall] ?? null;
  }
}

// What the reader has chosen. Views listen for a change of `scope`, which changes the sums, or of `fn`, the function.
class Choice {
  constructor(profile) {
    Object.assign(this, {
      profile,
      weight: profile.weight(profile.about.weight),
      lanes: new Set(),
      range: null,
      fn: null,
    });
    this.listeners = { scope: [], fn: [] };
    this.weighings = new Map();
  }

  // The chosen weight, in the chosen lanes and range.
  get weighing() {
    return this.weigh(this.weight, this.weight.timed ? this.range : null);
  }

  // Any weight, in the chosen lanes over the whole run. Undefined if the profile lacks it.
  wholeRun(name) {
    const weight = this.profile.weight(name);
    return weight && this.weigh(weight, null);
  }

  weigh(weight, range) {
    const key = `${weight.name} ${Boolean(range)}`;
    if (!this.weighings.has(key)) this.weighings.set(key, this.profile.weigh(weight, this.lanes, range));
    return this.weighings.get(key);
  }

  on(change, listener) {
    this.listeners[change].push(listener);
  }

  // Takes any of `weight`, `lanes` and `range`. The function that the reader picked stays while it has weight.
  setScope(changes) {
    Object.assign(this, changes);
    this.weighings.clear();
    this.fn = this.weighing.byFunction.total[this.picked?.id] ? this.picked : this.weighing.defaultFunction();
    this.listeners.scope.forEach((listener) => listener());
  }

  select(fn) {
    this.fn = this.picked = fn;
    this.listeners.fn.forEach((listener) => listener());
  }
}
