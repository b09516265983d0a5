// The kinds of instructions at which native code was sampled. They have no timeline, so they cover the whole run.
"use strict";

const INSTRUCTION_KINDS = ["vector", "scalar", "memory"];

// `selfOf` gives a weighing's self weights by group. Returns a function from a group to its [kind, fraction] pairs, or
// to null where none of the kinds was seen. Returns null itself if the profile has no such weights.
function instructionMix(choice, selfOf) {
  const weighings = ["samples", ...INSTRUCTION_KINDS].map((name) => choice.wholeRun(name));
  if (!weighings.every(Boolean) || !weighings.slice(1).some(({ sum }) => sum)) return null;
  const [samples, ...kinds] = weighings.map(selfOf);
  return (group) =>
    kinds.some((self) => self[group]) ? kinds.map((self, kind) => [INSTRUCTION_KINDS[kind], self[group] / samples[group]]) : null;
}

const describeKind = ([kind, fraction]) => `${Math.round(100 * fraction)}% ${kind}`;

// A bar of all the kinds, and the largest in words.
function mixBar(mix) {
  if (!mix) return "";
  const largest = mix.reduce((a, b) => (b[1] > a[1] ? b : a));
  const bar = html("span", "mix", html("span", "stacked", ...barParts(mix)), describeKind(largest));
  return titled(bar, `${mix.map(describeKind).join(", ")}, over the whole run`);
}
