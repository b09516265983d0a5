// A column for each rank of an MPI job: its total over the whole run, and how much of that was in MPI.

const RANKS_HEIGHT = 72;
const WIDEST_RANK = 60;

class RankPlot {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice, canvas: byId("ranks-canvas") });
    choice.on("scope", () => this.draw());
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", () => tooltip.hide());
  }

  get costs() {
    return this.profile.ranks[this.choice.weight.name]?.costs;
  }
  get pitch() {
    return Math.min(this.canvas.clientWidth / this.costs.length, WIDEST_RANK);
  }

  draw() {
    byId("ranks").hidden = !this.costs;
    if (!this.costs) return;
    const { costs, pitch } = this;
    const context = blankCanvas(this.canvas, RANKS_HEIGHT);
    const colour = themeColours();
    const scale = RANKS_HEIGHT / costs.reduce((most, [, total]) => Math.max(most, total), 1);
    const column = (index, from, to) =>
      context.fillRect(
        index * pitch,
        RANKS_HEIGHT - to * scale,
        pitch > 4 ? 0.85 * pitch : pitch + 0.5,
        (to - from) * scale,
      );
    context.fillStyle = colour("gil");
    costs.forEach(([, total, inMpi], index) => column(index, total - inMpi, total));
    context.fillStyle = colour("native");
    costs.forEach(([, total, inMpi], index) => column(index, 0, total - inMpi));
    this.label(costs, pitch);
  }

  label(costs, pitch) {
    const [total, inMpi] = [1, 2].map((part) => costs.reduce((sum, cost) => sum + cost[part], 0));
    const items = [
      ["native", "Outside MPI", total - inMpi],
      ["gil", "In MPI", inMpi],
    ];
    byId("ranks-legend").replaceChildren(
      ...items.map(([colour, name, part]) => legendItem(colour, `${name} ${formatShare(part, total)}`)),
    );
    const step = roundStep(44 / pitch);
    const tick = ([rank], index) =>
      index % step ? [] : [styled(html("span", "", rank), { left: `${index * pitch}px` })];
    byId("ranks-axis").replaceChildren(...costs.flatMap(tick));
  }

  hover(event) {
    const cost = this.costs[Math.floor(pointIn(this.canvas, event).x / this.pitch)];
    if (!cost) return tooltip.hide();
    const [rank, total, inMpi] = cost;
    const amount = (value) => formatAmount(value, this.choice.weight);
    const rows = [
      ["Total", amount(total)],
      ["In MPI", amount(inMpi), formatShare(inMpi, total)],
    ];
    tooltip.show(event, [html("b", "", `Rank ${rank}`), tooltip.table(rows)]);
  }
}
