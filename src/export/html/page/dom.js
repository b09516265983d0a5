// Elements, canvases and the tooltip. Nothing from the profile is ever parsed as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

// Strings among the children become text nodes.
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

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

// The same for a canvas, in the scheme of the moment.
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

function pointIn(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

// Calls the handler that is named after the key, if there is one. The browser's shortcuts stay its own.
function dispatchKey(event, handlers) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !handlers[event.key]) return;
  event.preventDefault();
  event.stopPropagation();
  handlers[event.key](event);
}

const tooltip = {
  GAP: 14,

  show({ clientX, clientY }, children) {
    const element = styled(byId("tooltip"), { left: 0 });
    element.replaceChildren(...children);
    element.hidden = false;
    const left = Math.min(clientX + this.GAP, document.documentElement.clientWidth - element.offsetWidth - 4);
    const fitsBelow = clientY + this.GAP + element.offsetHeight < innerHeight;
    const top = clientY + (fitsBelow ? this.GAP : -this.GAP - element.offsetHeight);
    styled(element, { left: `${Math.max(left, 0)}px`, top: `${Math.max(top, 0)}px` });
  },

  hide() {
    byId("tooltip").hidden = true;
  },

  // Each row is a heading and its cells.
  table(rows) {
    const row = ([heading, ...cells]) =>
      html("tr", "", html("th", "", heading), ...cells.map((c) => html("td", "", c)));
    return html("table", "", ...rows.map(row));
  },
};
