const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const data = readJson("data");

// The only way that anything reaches the page. Strings become text nodes, never markup.
function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child || child === 0) node.append(child);
  return node;
}

const dot = (state) => make("i", "dot " + state);
const number = (value) => (value == null ? "–" : value.toLocaleString("en"));
const place = (where) => where.file + (where.line ? ":" + where.line : "");
const itemsOf = (size) => size[0] * size[1] * size[2];
const sizeText = (size) => size.join("×").replace(/(×1)+$/, "");
const occupancyText = (cost) => (cost.registers == null ? "≤ " : "") + Math.round(cost.occupancy * 100) + "%";
