// The live memory of each process over time, and the leaks as the text report ranks them.

const MEMORY_HEIGHT = 150;
const MEMORY_HEADROOM = 8;
const SERIES_COLOURS = ["accent", "scalar", "vector", "memory", "match", "runtime", "python", "narrow"];

class MemoryPlot {
  constructor({ memory, about, leaks }) {
    this.series = memory.series.map((series, index) => ({ ...series, colour: SERIES_COLOURS[index] }));
    this.duration = Math.max(about.duration, ...this.series.map(({ time }) => time.at(-1)), 1);
    const peak = Math.max(...this.series.flatMap(({ bytes }) => bytes));
    this.gridStep = roundStep(peak / 4);
    this.top = Math.max(Math.ceil(peak / this.gridStep), 1) * this.gridStep;
    this.canvas = byId("memory-canvas");
    this.describe(peak, memory.processes, leaks);
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => (tooltip.hide(), this.draw()));
    byId("memory").hidden = false;
    this.draw();
  }

  describe(peak, processes, leaks) {
    const { length } = this.series;
    const part = processes > length ? ` These are the ${length} largest of ${formatCount(processes)} processes.` : "";
    const scope = length > 1 ? " in one process" : "";
    const end = leaks ? `, and ${formatBytes(leaks.bytes)} leaked at the end` : "";
    byId("memory-hint").textContent = `At most ${formatBytes(peak)}${scope}${end}.${part}`;
    if (length > 1) byId("memory-legend").append(...this.series.map(({ colour, name }) => legendItem(colour, name)));
  }

  y(bytes) {
    return MEMORY_HEIGHT - 1 - (bytes / this.top) * (MEMORY_HEIGHT - 1 - MEMORY_HEADROOM);
  }

  draw() {
    const context = blankCanvas(this.canvas, MEMORY_HEIGHT);
    const colour = themeColours();
    byId("memory-scale").replaceChildren();
    context.fillStyle = colour("rule");
    for (let bytes = 0; bytes <= this.top; bytes += this.gridStep) {
      context.fillRect(0, Math.round(this.y(bytes)), this.canvas.clientWidth, 1);
      byId("memory-scale").append(styled(html("span", "", formatBytes(bytes)), { top: `${this.y(bytes)}px` }));
    }
    for (const series of this.series) this.drawSeries(context, series, colour(series.colour));
    drawTimeAxis(byId("memory-axis"), this.duration, this.canvas.clientWidth);
  }

  drawSeries(context, { time, bytes }, colour) {
    const scale = this.canvas.clientWidth / this.duration;
    const path = new Path2D();
    path.moveTo(time[0] * scale, this.y(0));
    time.forEach((moment, index) => path.lineTo(moment * scale, this.y(bytes[index])));
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.5, lineJoin: "round" });
    context.stroke(path);
    path.lineTo(time.at(-1) * scale, this.y(0));
    context.globalAlpha = 0.14 / this.series.length;
    context.fill(path);
    context.globalAlpha = 1;
  }

  hover(event) {
    const { x } = pointIn(this.canvas, event);
    const moment = (x / this.canvas.clientWidth) * this.duration;
    const alive = this.series.filter(({ time }) => time[0] <= moment && moment <= time.at(-1));
    const rows = alive.map(({ name, time, bytes }) => [
      name,
      formatBytes(bytes[time.findLastIndex((t) => t <= moment)]),
    ]);
    this.draw();
    const context = this.canvas.getContext("2d");
    context.fillStyle = themeColours()("narrow");
    context.fillRect(x, 0, 1, MEMORY_HEIGHT);
    tooltip.show(event, [html("b", "", formatMoment(moment, this.duration / 1000)), tooltip.table(rows)]);
  }
}

function showLeaks({ items, rest, apart }) {
  const frame = ([label, source]) => html("div", "frame", html("span", "", label), html("code", "", source));
  const leak = ({ headline, frames }) => html("li", "", html("b", "", headline), ...frames.map(frame));
  byId("leak-list").append(...items.map(leak));
  const kept = apart.map((sum) => `${formatBytes(sum.bytes)} in ${counted(sum.blocks, "block")} by ${sum.owner}`);
  const remarks = [
    !items.length && "None in the program's own code.",
    rest.places && `${formatCount(rest.places)} more, with ${formatBytes(rest.bytes)}; --limit shows them.`,
    kept.length && `Set apart as normally kept until exit: ${kept.join("; ")}.`,
  ];
  byId("leak-remarks").append(...remarks.filter(Boolean).map((text) => html("p", "hint", text)));
  byId("leaks").hidden = false;
}
