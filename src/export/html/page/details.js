// The chosen function: its figures, its source, and who calls it and is called by it.

const MAX_LISTED = 50;

class Details {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice });
    choice.on("scope", () => this.show());
    choice.on("fn", () => this.show());
  }

  show() {
    const { fn } = this.choice;
    byId("details").hidden = !fn;
    if (!fn) return;
    byId("chosen").replaceChildren(
      functionLabel(fn, ""),
      html("p", "hint", fn.path),
      html("ul", "", ...this.facts(fn)),
    );
    byId("related").replaceChildren(...this.callers(fn), ...this.pythonCallers(fn), ...this.callees(fn));
    byId("related").scrollTop = 0;
    new SourceView(this.profile, this.choice).show(byId("source"));
  }

  facts({ id, meanCall, longestCall }) {
    const { weight, sum, byFunction } = this.choice.weighing;
    const amount = (part) =>
      fact(formatAmount(byFunction[part][id], weight), `${part} (${formatShare(byFunction[part][id], sum)})`);
    const calls = weight.name !== "calls" && this.choice.wholeRun("calls")?.byFunction.self[id];
    const callTime = (time, label) => fact(formatAmount(time, this.profile.weight("wall")), label);
    const mix = instructionMix(this.choice, (weighing) => weighing.byFunction.self)?.(id)?.parts ?? [];
    const [, , most, rank] = this.profile.ranks?.[weight.name]?.functions[id] ?? [];
    return [
      amount("self"),
      amount("total"),
      ...(calls ? [fact(formatCount(calls), calls === 1 ? "call" : "calls")] : []),
      ...(meanCall === undefined ? [] : [callTime(meanCall, "mean call"), callTime(longestCall, "longest call")]),
      ...mix.map((kind) => legendItem(kind[0], describeKind(kind))),
      ...(most ? [fact(formatAmount(most, weight), `in rank ${rank}, which has the most`)] : []),
    ];
  }

  callers(fn) {
    const { functionOf, parent } = this.profile;
    return this.neighbours("Callers", (stack) => (functionOf[stack] === fn.id ? functionOf[parent[stack]] : -1));
  }

  callees(fn) {
    const { functionOf, parent } = this.profile;
    return this.neighbours("Callees", (stack) => (functionOf[parent[stack]] === fn.id ? functionOf[stack] : -1));
  }

  neighbours(title, functionOfStack) {
    const { functions } = this.profile;
    const { total } = this.choice.weighing.group(functions.length, functionOfStack);
    const calls = this.choice.wholeRun("calls")?.group(functions.length, functionOfStack).self;
    return this.list(title, total, (id) => {
      const count = calls?.[id] ? html("span", "hint", counted(calls[id], "call")) : "";
      return [functions[id], functionLabel(functions[id]), count];
    });
  }

  // The nearest lines of Python above code that is not Python.
  pythonCallers(fn) {
    if (fn.kind === "python") return [];
    const { profile } = this;
    const nearest = new Int32Array(profile.stackCount).fill(-1);
    for (let stack = 1; stack < nearest.length; stack++) {
      const isPython = profile.functions[profile.functionOf[stack]].kind === "python";
      nearest[stack] = isPython ? profile.frameOf[stack] : nearest[profile.parent[stack]];
    }
    const frameOfStack = (stack) => (profile.functionOf[stack] === fn.id ? nearest[stack] : -1);
    const { total } = this.choice.weighing.group(profile.frames.line.length, frameOfStack);
    return this.list("Reached from Python at", total, (frame) => {
      const label = functionLabel(profile.functionAt(frame), profile.placeAt(frame));
      label.append(html("code", "hint", profile.textAt(frame)));
      return [profile.functionAt(frame), label];
    });
  }

  // `describe` gives the function to go to, and the elements to show, for an index of `totals`.
  list(title, totals, describe) {
    const { weight, byFunction } = this.choice.weighing;
    const present = [...totals.keys()].filter((index) => totals[index]).sort((a, b) => totals[b] - totals[a]);
    if (!present.length) return [];
    const rows = present.slice(0, MAX_LISTED).map((index) => {
      const [fn, ...elements] = describe(index);
      const bar = amountBar(totals[index], byFunction.total[this.choice.fn.id], weight);
      return button(() => this.choice.select(fn), bar, ...elements);
    });
    const rest = present.length - rows.length;
    return [
      html("div", "", html("h3", "", title), ...rows, rest ? html("p", "hint", `and ${formatCount(rest)} more`) : ""),
    ];
  }
}
