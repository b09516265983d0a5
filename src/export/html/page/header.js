// The top of the page: what was measured, and the bar that says which part of it is shown.

// In the order of enum time_kind.
const TIME_KINDS = [
  ["python", "Python"],
  ["native", "Native"],
  ["kernel", "System"],
  ["runtime", "Garbage collection"],
  ["gil", "Waiting for the GIL"],
  ["io", "I/O"],
  ["waiting", "Other waits"],
];

function showFacts({ about, ranks }) {
  const rankCount = ranks?.[about.weight].costs.length;
  const started = new Date(about.start / 1e6).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const facts = [
    about.duration && fact(formatTime(about.duration), "recorded"),
    about.rate && fact(formatCount(about.rate), "Hz"),
    rankCount && fact(formatCount(rankCount), "ranks"),
    about.processes > (rankCount ?? 1) && fact(formatCount(about.processes), "processes"),
    about.threads && fact(formatCount(about.threads), about.threads === 1 ? "thread" : "threads"),
    about.start && html("li", "", started),
  ];
  byId("facts").append(...facts.filter(Boolean));
}

function showSplit(split) {
  const whole = split.reduce((sum, part) => sum + part, 0);
  byId("split").hidden = !whole;
  byId("split-bar").append(...barParts(TIME_KINDS.map(([colour], kind) => [colour, split[kind] / whole])));
  TIME_KINDS.forEach(([colour, name], kind) => {
    if (split[kind]) byId("split-legend").append(legendItem(colour, `${name} ${formatShare(split[kind], whole)}`));
  });
}

function showHeader(profile) {
  const { title, command, split, notes, version } = profile.about;
  byId("title").textContent = command || title;
  byId("subtitle").textContent = byId("subtitle").title = title;
  byId("subtitle").hidden = !command || command === title;
  byId("maker").textContent = `Written by pyprof ${version}. This file is self-contained, and loads nothing.`;
  for (const note of notes) byId("notes").append(html("li", "", note));
  showFacts(profile);
  showSplit(split);
}

class ScopeBar {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice });
    for (const weight of profile.about.weights) {
      const { title, meaning } = wordsFor(weight);
      const hidden = INSTRUCTION_KINDS.includes(weight.name) && !profile.entries.weights[weight.name].some(Boolean);
      byId("weights").append(
        Object.assign(
          button(() => choice.setScope({ weight }), title),
          { title: meaning, hidden },
        ),
      );
    }
    byId("weights").hidden = profile.about.weights.length < 2;
    choice.on("scope", () => this.show());
  }

  show() {
    const { weight, weighing, range, lanes } = this.choice;
    const { title } = wordsFor(weight);
    this.profile.about.weights.forEach(
      (each, index) => (byId("weights").children[index].ariaPressed = each === weight),
    );
    byId("total").textContent = `${formatAmount(weighing.sum, weight)} ${weight.subject}`;
    byId("total").title = exactly(weighing.sum, weight);
    byId("filters").replaceChildren(...(range ? [this.rangeChip()] : []), ...(lanes.size ? [this.laneChip()] : []));
    byId("untimed").hidden = !range || weight.timed;
    byId("untimed").textContent =
      `“${title}” is not kept over time, so the range does not apply: this is the whole run.`;
  }

  rangeChip() {
    const { range, weight } = this.choice;
    const chip = button(() => this.choice.setScope({ range: null }), describeRange(this.profile.timeline, range));
    chip.classList.toggle("idle", !weight.timed);
    return titled(chip, "Show the whole run");
  }

  laneChip() {
    const lanes = [...this.choice.lanes].map((lane) => this.profile.lanes[lane]);
    const threads = lanes.reduce((sum, lane) => sum + lane.threads, 0);
    const text = lanes.length === 1 ? lanes[0].name : counted(threads, "thread");
    return titled(
      button(() => this.choice.setScope({ lanes: new Set() }), text),
      "Show all threads",
    );
  }
}
