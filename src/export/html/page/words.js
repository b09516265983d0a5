// What weights and kinds are called, how amounts read, and what a query matches.

// In the order of enum frame_kind.
const KINDS = ["python", "native", "kernel", "runtime", "waiting", "failure"];
const KIND_NAMES = ["Python", "Native", "Kernel", "Runtime", "Waiting", "Incomplete"];

// The button's text, and its explanation.
const WEIGHT_WORDS = {
  samples: ["Samples", "How often a stack was seen"],
  cpu: ["CPU", "Time on a CPU"],
  wall: ["Wall", "Time by the clock, summed over threads"],
  gil: ["GIL", "Samples in which the thread held the GIL"],
  vector: ["Vector", "Samples of native code at a vector instruction"],
  scalar: ["Scalar", "Samples of native code at scalar arithmetic"],
  memory: ["Load/store instructions", "Samples of native code at a load or a store"],
  calls: ["Calls", "How often a function was entered"],
  allocated: ["Allocated", "Bytes allocated, whether freed or not"],
  allocations: ["Allocations", "Blocks allocated, whether freed or not"],
  peak: ["Peak", "Bytes that were live when the process had the most"],
  leaked: ["Leaked", "Bytes still in use when the program or the recording ended, without the short-lived ones"],
  "leaked-blocks": ["Leaked blocks", "Blocks still in use when the program or the recording ended"],
  unfreed: ["Never freed", "Leaked bytes that the interpreter's shutdown did not free either"],
  growing: ["Growing", "Leaked bytes of stacks whose memory grew throughout the run"],
  instructions: ["Instructions", "Machine instructions executed"],
  reads: ["Reads", "Loads from memory"],
  writes: ["Writes", "Stores to memory"],
};

function wordsFor(weight) {
  const [title, meaning] = WEIGHT_WORDS[weight.name] ?? [weight.name, weight.subject];
  return { title, meaning };
}

// Three digits. Each unit is a thousand of the one before.
function formatScaled(value, units) {
  let power = 0;
  for (; value >= 999.5 && power + 1 < units.length; power++) value /= 1000;
  return `${value.toFixed(power === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[power]}`;
}

const formatTime = (nanoseconds) => (nanoseconds ? formatScaled(nanoseconds, ["ns", "µs", "ms", "s"]) : "0 s");
const formatBytes = (bytes) => formatScaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
const formatAmount = (value, { unit }) =>
  ({ count: formatCount, nanoseconds: formatTime, bytes: formatBytes })[unit](value);

// A moment of the recording, with as many digits as tell `step` apart.
function formatMoment(nanoseconds, step) {
  return `${(nanoseconds / 1e9).toFixed(clamp(Math.ceil(9 - Math.log10(step) - 1e-9), 0, 9))} s`;
}

function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

// An amount and its share, over a bar.
function amountBar(value, whole, weight) {
  if (!value) return html("span", "amount");
  const texts = [html("span", "value", formatAmount(value, weight)), html("span", "share", formatShare(value, whole))];
  return titled(styled(html("span", "amount", ...texts), { "--fill": value / whole }), exactly(value, weight));
}

const exactly = (value, { unit }) => formatCount(value) + { count: "", nanoseconds: " ns", bytes: " bytes" }[unit];

// The smallest of 1, 2, 5, 10, 20 and so on that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function drawTimeAxis(axis, duration, width) {
  const step = roundStep((duration * 90) / width);
  const ticks = [];
  for (let time = 0; (time / duration) * width < width - 40; time += step) {
    ticks.push(styled(html("span", "", formatMoment(time, step)), { left: `${(time / duration) * width}px` }));
  }
  axis.replaceChildren(...ticks);
}

// A query may match a function's name alone, or its whole label.
const testFunction = (test, name, place) => test(name) || test(`${name} (${place})`);
