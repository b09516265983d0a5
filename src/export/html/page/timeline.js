// A lane for each thread, coloured by the kind of its innermost frame. It chooses the lanes and the range of time.

const LANE_HINT = "Click a name to choose it; Shift adds.";
const MIN_DRAG = 4;
const FUNCTIONS_IN_TOOLTIP = 4;

function describeRange({ stacks, activity, duration }, { from, to }) {
  return [from, to].map((slice) => formatMoment(Math.min(slice * stacks.step, duration), activity.step)).join(" – ");
}

class LaneNames {
  constructor(profile, choice) {
    this.choice = choice;
    this.buttons = profile.lanes.map(({ name, detail, description }, lane) => {
      const texts = [html("span", "name", name), html("span", "place", detail)];
      return titled(
        button((event) => this.toggle(lane, event), ...texts),
        description,
      );
    });
    byId("lane-names").append(...this.buttons);
    choice.on("scope", () => this.buttons.forEach((each, lane) => (each.ariaPressed = choice.lanes.has(lane))));
  }

  toggle(lane, event) {
    const { lanes } = this.choice;
    const others = event.shiftKey || event.ctrlKey || event.metaKey ? [...lanes].filter((each) => each !== lane) : [];
    const leaves = lanes.has(lane) && others.length === lanes.size - 1;
    this.choice.setScope({ lanes: new Set(leaves ? others : [...others, lane]) });
  }
}

const laneHeight = (count) => (count <= 3 ? 30 : count <= 8 ? 24 : 17);

class Timeline {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice, plot: byId("lane-plot"), height: laneHeight(profile.lanes.length) });
    Object.assign(this, profile.timeline);
    this.sliceCount = Math.ceil(this.duration / this.stacks.step);
    byId("timeline-hint").textContent = this.hints().join(" ");
    choice.on("scope", () => this.draw());
    this.listen();
  }

  hints() {
    if (this.overflowed)
      return [LANE_HINT, "There are too many stacks to keep by time: cut a range with pyprof report."];
    const lack = this.complete ? [] : ["A part of this profile has no timeline, and is in no range."];
    return [`Drag to choose a range, in steps of ${formatTime(this.stacks.step)}.`, LANE_HINT, ...lack];
  }

  listen() {
    this.plot.addEventListener("pointermove", (event) => (this.anchor ? this.drag(event) : this.hover(event)));
    this.plot.addEventListener("pointerup", (event) => this.release(event));
    this.plot.addEventListener("pointercancel", () => this.abandon());
    this.plot.addEventListener("pointerleave", () => tooltip.hide());
    if (this.overflowed) return;
    this.plot.addEventListener("pointerdown", (event) => this.press(event));
    this.plot.addEventListener("keydown", (event) => this.type(event));
  }

  // For each lane, column and kind, the thousandths of the column that it fills.
  fillColumns(slicesPerColumn, columns) {
    const { lane, slice, item, weights } = this.activity;
    const values = this.choice.weight.name === "cpu" ? weights.cpu : weights.wall;
    const fills = this.profile.lanes.map(() => new Float32Array(columns * KINDS.length));
    values.forEach((value, row) => {
      fills[lane[row]][Math.floor(slice[row] / slicesPerColumn) * KINDS.length + item[row]] += value / slicesPerColumn;
    });
    return fills;
  }

  draw() {
    const context = blankCanvas(byId("lane-canvas"), this.profile.lanes.length * this.height);
    const sliceWidth = (this.plot.clientWidth * this.activity.step) / this.duration;
    const slicesPerColumn = Math.ceil(2 / Math.max(sliceWidth, 0.001));
    const columns = Math.ceil(this.duration / this.activity.step / slicesPerColumn);
    const colour = themeColours();
    this.fillColumns(slicesPerColumn, columns).forEach((fills, lane) => {
      context.globalAlpha = !this.choice.lanes.size || this.choice.lanes.has(lane) ? 1 : 0.25;
      this.drawLane(context, colour, lane, fills, sliceWidth * slicesPerColumn);
    });
    drawTimeAxis(byId("timeline-axis"), this.duration, this.plot.clientWidth);
    this.showRange(this.choice.range);
  }

  drawLane(context, colour, lane, fills, columnWidth) {
    const [room, base] = [this.height - 3, (lane + 1) * this.height - 1];
    const columns = Array.from({ length: fills.length / KINDS.length }, (_, column) =>
      fills.subarray(column * KINDS.length, (column + 1) * KINDS.length),
    );
    // One thread fills a column at most, unless samples bunch up. A lane of several threads can exceed that.
    const sums = columns.map((column) => column.reduce((sum, fill) => sum + fill));
    const full = this.profile.lanes[lane].threads > 1 ? Math.max(1000, ...sums) : 1000;
    context.fillStyle = colour("hover");
    context.fillRect(0, base - room, this.plot.clientWidth, room);
    columns.forEach((column, index) => {
      const left = Math.round(index * columnWidth);
      let top = base;
      column.forEach((fill, kind) => {
        if (!fill) return;
        context.fillStyle = colour(KINDS[kind]);
        const height = (room * fill) / Math.max(full, sums[index]);
        context.fillRect(left, (top -= height), Math.round((index + 1) * columnWidth) - left, height);
      });
    });
  }

  showRange(range) {
    byId("range").hidden = !range;
    if (!range) return;
    const percent = (slice) => Math.min((100 * slice * this.stacks.step) / this.duration, 100);
    styled(byId("range"), { left: `${percent(range.from)}%`, right: `${100 - percent(range.to)}%` });
  }

  sliceAt(x) {
    return clamp(Math.floor(((x / this.plot.clientWidth) * this.duration) / this.stacks.step), 0, this.sliceCount - 1);
  }

  // Null while the pointer has hardly moved.
  draggedRange(event) {
    const ends = [this.anchor.x, pointIn(this.plot, event).x].sort((a, b) => a - b);
    return ends[1] - ends[0] < MIN_DRAG ? null : { from: this.sliceAt(ends[0]), to: this.sliceAt(ends[1]) + 1 };
  }

  press(event) {
    if (event.button) return;
    this.anchor = pointIn(this.plot, event);
    this.plot.setPointerCapture(event.pointerId);
  }

  drag(event) {
    const range = this.draggedRange(event);
    this.showRange(range);
    if (range) tooltip.show(event, [describeRange(this, range)]);
  }

  release(event) {
    if (this.anchor) this.choice.setScope({ range: this.draggedRange(event) });
    this.abandon();
  }

  abandon() {
    this.anchor = null;
    this.showRange(this.choice.range);
    tooltip.hide();
  }

  type(event) {
    const stride = Math.ceil(this.sliceCount / 20);
    const move = (by) => {
      const { from, to } = this.choice.range ?? { from: -by, to: stride - by };
      const start = event.shiftKey && this.choice.range ? from : clamp(from + by, 0, this.sliceCount - (to - from));
      const end = event.shiftKey && this.choice.range ? clamp(to + by, from + 1, this.sliceCount) : start + to - from;
      this.choice.setScope({ range: { from: start, to: end } });
    };
    // With no range to clear, Escape is left to the flame graph.
    const clear = this.choice.range && (() => this.choice.setScope({ range: null }));
    dispatchKey(event, { ArrowLeft: () => move(-stride), ArrowRight: () => move(stride), Escape: clear });
  }

  // The innermost functions of a lane in a slice with their time, the heaviest first.
  busiest(chosenLane, chosenSlice) {
    const { lane, slice, item, weights } = this.stacks;
    const [times, clock] = [new Map(), weights.wall ?? weights.cpu];
    for (let row = lane.indexOf(chosenLane); lane[row] === chosenLane; row++) {
      const fn = slice[row] === chosenSlice && this.profile.functions[this.profile.functionOf[item[row]]];
      if (fn && clock) times.set(fn, (times.get(fn) ?? 0) + clock[row]);
    }
    return [...times].sort((a, b) => b[1] - a[1]).slice(0, FUNCTIONS_IN_TOOLTIP);
  }

  hover(event) {
    const { x, y } = pointIn(this.plot, event);
    const [lane, from] = [clamp(Math.floor(y / this.height), 0, this.profile.lanes.length - 1), this.sliceAt(x)];
    tooltip.show(event, [
      html("b", "", describeRange(this, { from, to: from + 1 })),
      html("div", "hint", this.profile.lanes[lane].description),
      tooltip.table(this.busiest(lane, from).map(([fn, time]) => [functionLabel(fn), formatTime(time)])),
    ]);
  }
}

// Replaces the timeline in a profile that has none: a bar for each lane's share of the weight.
class LaneShares {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice, height: laneHeight(profile.lanes.length) });
    byId("timeline").querySelector("h2").textContent = "Threads";
    byId("timeline-hint").textContent = LANE_HINT;
    byId("timeline-axis").hidden = true;
    byId("lane-plot").inert = true;
    choice.on("scope", () => this.draw());
  }

  draw() {
    const { weight, lanes } = this.choice;
    const { lane, weights } = this.profile.entries;
    const sums = this.profile.lanes.map(() => 0);
    weights[weight.name].forEach((value, row) => (sums[lane[row]] += value));
    const context = blankCanvas(byId("lane-canvas"), sums.length * this.height);
    const scale = (byId("lane-canvas").clientWidth - 110) / Math.max(...sums, 1);
    const colour = themeColours();
    Object.assign(context, { font: `12px ${getComputedStyle(document.body).fontFamily}`, textBaseline: "middle" });
    sums.forEach((sum, index) => {
      const middle = (index + 0.5) * this.height;
      context.fillStyle = colour(lanes.has(index) ? "accent" : "waiting");
      context.fillRect(0, middle - 5, sum * scale, 10);
      context.fillStyle = colour("muted");
      context.fillText(formatAmount(sum, weight), sum * scale + 6, middle);
    });
  }
}

// Returns null if there is nothing to choose.
function createLanes(profile, choice) {
  if (!profile.timeline && profile.lanes.length < 2) return null;
  styled(byId("timeline"), { "--lane": `${laneHeight(profile.lanes.length)}px` }).hidden = false;
  new LaneNames(profile, choice);
  return profile.timeline ? new Timeline(profile, choice) : new LaneShares(profile, choice);
}
