// The lines of a function, each coloured by its share of the function's weight.

const CONTEXT_LINES = 4;
const MAX_HOT_LINES = 300;

// Minimal syntax highlighting. Each line is parsed on its own, since those before it may be missing.
const SYNTAXES = [
  [
    /\.(py[wxi]?|px[di])$/,
    "#.*",
    "and as assert async await break cdef class continue cpdef def del elif else except " +
      "finally for from global if import in is lambda nonlocal not or pass raise return try while with yield",
  ],
  [
    /\.(f\d*|for)$/i,
    "!.*",
    "allocate call case contains deallocate do else end function if implicit integer module " +
      "real return select subroutine then use while",
  ],
  [
    /\.(c|cc|cpp|cxx|h|hpp|rs)$/,
    "//.*|/\\*.*?(?:\\*/|$)",
    "break case const continue do else fn for goto if let match return static struct switch template while",
  ],
];

function highlighter(path) {
  const [, comment, keywords] = SYNTAXES.find(([extension]) => extension.test(path)) ?? [];
  if (!comment) return (text) => [text];
  const pattern = new RegExp(`("[^"]*"|'[^']*')|(${comment})|\\b(${keywords.replaceAll(" ", "|")})\\b`);
  const classes = ["", "", "comment", "keyword"];
  return (text) => text.split(pattern).flatMap((part, index) => (part ? [html("span", classes[index % 4], part)] : []));
}

function dedented(texts) {
  const indent = Math.min(...texts.map((text) => text.search(/\S/)).filter((column) => column >= 0));
  return texts.map((text) => text.slice(indent));
}

class SourceView {
  constructor(profile, choice) {
    Object.assign(this, { profile, choice });
    this.findLines();
    const sumLines = (weighing) =>
      weighing.group(this.lines.length, (stack) => this.lineOfFrame[profile.frameOf[stack]]);
    this.sums = sumLines(choice.weighing);
    this.columns = this.chooseColumns(instructionMix(choice, (weighing) => sumLines(weighing).self));
  }

  // From each title to a function that makes a line's cell. Empty columns are left out, to make room for the code.
  chooseColumns(mix) {
    const { weight, sum } = this.choice.weighing;
    const { self, total } = this.sums;
    const callsOthers = total.some((value, id) => value !== self[id]);
    return {
      ...(self.some(Boolean) && { Self: (id) => amountBar(self[id], sum, weight) }),
      ...(callsOthers && { Total: (id) => amountBar(total[id], sum, weight) }),
      ...(mix && this.lines.some(({ id }) => mix(id)) && { Instructions: (id) => mixBar(mix(id)) }),
    };
  }

  // The distinct lines of the function's frames.
  findLines() {
    const { function: functionOf, file, line } = this.profile.frames;
    const lines = new Map();
    this.lineOfFrame = functionOf.map((id, frame) => {
      if (id !== this.choice.fn.id || !line[frame]) return -1;
      const key = `${file[frame]}:${line[frame]}`;
      if (!lines.has(key)) lines.set(key, { id: lines.size, file: file[frame], number: line[frame] });
      return lines.get(key).id;
    });
    this.lines = [...lines.values()];
  }

  show(container) {
    const { total } = this.sums;
    const warm = this.lines.filter(({ id }) => total[id]).sort((a, b) => total[b.id] - total[a.id]);
    const hot = warm.slice(0, MAX_HOT_LINES);
    this.hottest = total[hot[0]?.id];
    const files = [...new Set(hot.map(({ file }) => file))];
    container.replaceChildren(
      ...files.flatMap((file) =>
        this.listing(
          file,
          hot.filter((line) => line.file === file),
        ),
      ),
    );
    if (hot.length < warm.length) container.append(html("p", "hint", `These are the ${hot.length} heaviest lines.`));
    const row = container.querySelector(".hottest");
    if (row) container.scrollTo(0, row.offsetTop - container.clientHeight / 2);
  }

  // The hot lines, and those around them that the profile has.
  lineNumbers(file, hot) {
    const numbers = new Set(hot.map(({ number }) => number));
    const { firstLine, path } = this.choice.fn;
    const first = firstLine && path === this.profile.files[file].path ? firstLine : 1;
    for (const centre of first > 1 ? [first, ...numbers] : [...numbers]) {
      const from = Math.max(centre - CONTEXT_LINES, Math.min(first, centre));
      for (let number = from; number <= centre + CONTEXT_LINES; number++) {
        if (this.profile.sourceLine(file, number) !== undefined) numbers.add(number);
      }
    }
    return [...numbers].sort((a, b) => a - b);
  }

  listing(file, hot) {
    const { name, path, source } = this.profile.files[file];
    const ids = new Map(hot.map(({ number, id }) => [number, id]));
    const highlight = highlighter(path);
    const titles = [...Object.keys(this.columns), "Line"];
    const numbers = this.lineNumbers(file, hot);
    const texts = dedented(numbers.map((number) => this.profile.sourceLine(file, number) ?? ""));
    const rows = [html("tr", "", ...titles.map((title) => html("th", "", title)), html("th", "wide", name))];
    numbers.forEach((number, index) => {
      if (source.length && index && numbers[index - 1] < number - 1) rows.push(this.gap(titles.length));
      rows.push(this.row(number, ids.get(number), highlight(texts[index])));
    });
    return [html("table", "", ...rows), source.length ? "" : html("p", "hint", "The profile lacks this file's text.")];
  }

  gap(columns) {
    return html("tr", "gap", Object.assign(html("td", "", "⋯"), { colSpan: columns }), html("td"));
  }

  // A line without weight has no `id`.
  row(number, id, code) {
    const { total } = this.sums;
    const cells = [
      ...Object.values(this.columns).map((cell) => html("td", "", cell(id))),
      html("td", "number", number),
    ];
    const row = html(
      "tr",
      total[id] === this.hottest ? "hottest" : "",
      ...cells,
      html("td", "wide", html("code", "", ...code)),
    );
    return total[id] ? styled(row, { "--warmth": `${4 + (26 * total[id]) / this.hottest}%` }) : row;
  }
}
