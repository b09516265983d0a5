// Elements and canvases, beyond those of the flame graph viewer's common.js.

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

function titled(element, title) {
  element.title = title;
  return element;
}

function button(action, ...children) {
  const element = html("button", "", ...children);
  element.addEventListener("click", action);
  return element;
}

// Colours are named after the variables of theme.css.
const swatch = (colour) => styled(html("span", "swatch"), { background: `var(--${colour})` });
const legendItem = (colour, text) => html("li", "", swatch(colour), text);
const fact = (value, text) => html("li", "", html("b", "", value), ` ${text}`);

// For a canvas: returns a function from such a name to its colour in the current scheme, light or dark.
function themeColours() {
  const style = getComputedStyle(document.documentElement);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

// `parts` are [colour, fraction] pairs.
function barParts(parts) {
  const part = ([colour, fraction]) =>
    styled(html("span"), { background: `var(--${colour})`, width: `${100 * fraction}%` });
  return parts.filter(([, fraction]) => fraction > 0).map(part);
}

function functionLabel(fn, place = fn.place) {
  return html("div", "label", swatch(fn.kind), html("span", "name", fn.name), html("span", "place", place));
}

// Clears the canvas, and returns a context that draws sharply in CSS pixels.
function blankCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
