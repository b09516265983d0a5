// The kinds of instructions at which native code was sampled. They have no timeline, so they cover the whole run.

const INSTRUCTION_KINDS = ["vector", "scalar", "memory"];
const FEW_SAMPLES = 10;

// `selfOf` gives a weighing's self weights by group. Returns a function from a group to its `samples` and its `parts`,
// [kind, fraction] pairs, or to null where no kind was seen. Returns null itself if the profile has no such weights.
function instructionMix(choice, selfOf) {
  const weighings = ["samples", ...INSTRUCTION_KINDS].map((name) => choice.wholeRun(name));
  if (!weighings.every(Boolean) || !weighings.slice(1).some(({ sum }) => sum)) return null;
  const [samples, ...kinds] = weighings.map(selfOf);
  const parts = (group) => kinds.map((self, kind) => [INSTRUCTION_KINDS[kind], self[group] / samples[group]]);
  return (group) => (kinds.some((self) => self[group]) ? { samples: samples[group], parts: parts(group) } : null);
}

const describeKind = ([kind, fraction]) => `${Math.round(100 * fraction)}% ${kind.replace("memory", "load/store")}`;

// A bar of all the kinds, and the largest in words. It is faint where it rests on few samples.
function mixBar(mix) {
  if (!mix) return "";
  const { samples, parts } = mix;
  const largest = html("span", "value", describeKind(parts.reduce((a, b) => (b[1] > a[1] ? b : a))));
  const bar = html(
    "span",
    samples < FEW_SAMPLES ? "mix faint" : "mix",
    html("span", "stacked", ...barParts(parts)),
    largest,
  );
  return titled(bar, `${parts.map(describeKind).join(", ")}, of ${counted(samples, "sample")} in the whole run`);
}
