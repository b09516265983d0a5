// Paints the boxes of a flame graph that lie in the window of its scroller.
"use strict";

const ROW_HEIGHT = 20;
const RUN_HEIGHT = 6;
const MIN_TEXT_WIDTH = 30;
const TEXT_PADDING = 4;

// Whole pixels keep the edges sharp. Leaves a gap to the right of the box and below it.
function boundsOf(box) {
  const left = Math.round(box.left);
  const width = Math.max(Math.round(box.right) - left - 1, 1);
  return [left, box.depth * ROW_HEIGHT, width, (box.narrow ? RUN_HEIGHT : ROW_HEIGHT) - 1];
}

class FlamePainter {
  constructor({ tree, search, view, scroller }) {
    Object.assign(this, { tree, search, view, colour: themeColours() });
    this.context = blankCanvas(byId("flame-canvas"), scroller.clientHeight);
    this.context.translate(0, -Math.round(scroller.scrollTop));
    Object.assign(this.context, { font: `11px ${this.colour("mono")}`, textBaseline: "middle" });
    this.columnWidth = this.context.measureText("m").width;
  }

  isMatch({ node, narrow }) {
    return node ? this.search.matches(node) : narrow.some((each) => this.tree.leadsToMatch(each, this.search));
  }

  paint(box) {
    const fn = box.node?.parent && this.tree.fn(box.node);
    const isMatch = this.search && this.isMatch(box);
    const isFaded = this.search ? !isMatch : box.depth < this.view.depth;
    const colour = isMatch ? "match" : box.narrow ? "narrow" : (fn?.kind ?? "group");
    const bounds = boundsOf(box);
    this.context.globalAlpha = isFaded ? 0.25 : 1 - 0.06 * ((fn?.id ?? 0) % 4);
    this.context.fillStyle = this.colour(colour);
    this.context.fillRect(...bounds);
    if (box.narrow || bounds[2] < MIN_TEXT_WIDTH) return;
    this.context.fillStyle = this.colour(isFaded ? "text" : `on-${colour}`);
    this.write(bounds, fn?.name ?? "all", fn ? this.tree.place(box.node) : "", isFaded ? 0.75 : 1);
  }

  write([left, top, width, height], name, place, alpha) {
    const end = left + width - TEXT_PADDING;
    const x = this.writePart(name, left + TEXT_PADDING, end, top + height / 2 + 0.5, alpha) + this.columnWidth;
    if (end - x > 6 * this.columnWidth) this.writePart(place, x, end, top + height / 2 + 0.5, 0.68 * alpha);
  }

  // Returns where the text ends. Glyphs that are wider than a column are squeezed.
  writePart(text, x, end, y, alpha) {
    const columns = Math.floor((end - x) / this.columnWidth);
    const shown = text.length > columns ? `${[...text.slice(0, columns)].slice(0, -1).join("")}…` : text;
    this.context.globalAlpha = alpha;
    this.context.fillText(shown, x, y, end - x);
    return x + this.context.measureText(shown).width;
  }

  outline(box, lineWidth) {
    const [left, top, width, height] = boundsOf(box);
    Object.assign(this.context, { globalAlpha: 1, strokeStyle: this.colour("text"), lineWidth });
    this.context.strokeRect(
      left + lineWidth / 2,
      top + lineWidth / 2,
      Math.max(width - lineWidth, 0),
      height - lineWidth,
    );
  }
}
