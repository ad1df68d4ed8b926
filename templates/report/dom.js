// Building elements and writing figures.

export const byId = (id) => document.getElementById(id);
export const readJson = (id) => JSON.parse(byId(id).textContent);

// The only way that anything reaches the page. Strings become text nodes, never markup.
export function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

// Text in which backticks enclose code.
export const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? make("code", "", part) : part));

// A name or path that may wrap after its separators.
export const breakable = (text) => text.split(/(?<=[_/])/).map((part) => [part, make("wbr")]);

export function table(className, titles, rows) {
  const head = make(
    "tr",
    "",
    titles.map((title) => make("th", "", title)),
  );
  const body = rows.map((cells) =>
    make(
      "tr",
      "",
      cells.map((cell) => make("td", "", cell)),
    ),
  );
  return make("div", "scrolls", make("table", className, head, body));
}

export const dot = (tone) => make("i", `dot ${tone}`);
export const number = (value) => (value == null ? "–" : value.toLocaleString("en"));
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const place = (where) => where.file + (where.line ? `:${where.line}` : "");
export const itemsOf = (size) => size[0] * size[1] * size[2];
export const sizeText = (size) => (size ? size.join("×").replace(/(×1)+$/, "") : "none");

export function duration(nanoseconds) {
  const [scale, unit] = nanoseconds >= 1e9 ? [1e9, "s"] : nanoseconds >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${number(Number((nanoseconds / scale).toPrecision(3)))} ${unit}`;
}
