// Helpers for the flame graph viewer and the rest of the HTML report. The build puts this file first in each script.
"use strict";

const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes: nothing from the profile is ever parsed as markup.
function html(tag, className, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function setPixels(element, properties) {
  for (const [name, pixels] of Object.entries(properties)) element.style[name] = `${pixels}px`;
  return element;
}

function pointIn(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

// Calls the handler that is named after the key, if there is one. Keys with a modifier are left to the browser.
function dispatchKey(event, handlers) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !handlers[event.key]) return;
  event.preventDefault();
  event.stopPropagation();
  handlers[event.key](event);
}

const tooltip = {
  GAP: 14,

  show({ clientX, clientY }, children) {
    const element = setPixels(byId("tooltip"), { left: 0 });
    element.replaceChildren(...children);
    element.hidden = false;
    const windowWidth = document.documentElement.clientWidth || innerWidth; // an <svg> need not have the first
    const left = Math.min(clientX + this.GAP, windowWidth - element.offsetWidth - 4);
    const fitsBelow = clientY + this.GAP + element.offsetHeight < innerHeight;
    const top = clientY + (fitsBelow ? this.GAP : -this.GAP - element.offsetHeight);
    setPixels(element, { left: Math.max(left, 0), top: Math.max(top, 0) });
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

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const formatCount = (count) => GROUPED.format(count);
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

// Returns a test for texts. A query matches as plain text or as a regular expression, but a marker such as [gc] is
// never read as a character class.
function matcher(query) {
  const includes = (text) => text.toLowerCase().includes(query.toLowerCase());
  if (/^\[[^\]]*\]$/.test(query)) return includes;
  try {
    const pattern = new RegExp(query, "i");
    return (text) => includes(text) || pattern.test(text);
  } catch {
    return includes;
  }
}
