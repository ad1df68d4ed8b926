// Bar charts of what a kernel's copies cost, with a row for each size.

import { make, number, sizeText } from "./dom.js";

// As `clspec check` writes them: "≤" for a bound, and "~" for a rough count.
export function registersText(cost) {
  if (cost.registers == null) return cost.register_limit == null ? "–" : `≤ ${cost.register_limit}`;
  return (cost.rough ? "~" : "") + number(cost.registers);
}

export function occupancyText(cost) {
  if (cost.occupancy == null) return "–";
  return `${cost.registers == null ? "≤ " : cost.rough ? "~" : ""}${Math.round(cost.occupancy * 100)}%`;
}

export function bar(share, className = "") {
  const node = make("i", className);
  node.style.width = `${share * 100}%`;
  return node;
}

// A chart has a title, a unit, and functions from a cost to its value, its text and perhaps its limit.
function barChart(sizes, top, { title, unit, value, text, limit, tone = "" }) {
  const rows = sizes.map(({ size, cost }) => {
    const filled = bar(value(cost) / top, cost.registers == null ? "bound" : tone);
    const mark = limit?.(cost) && bar(limit(cost) / top, "limit");
    return [make("span", "label", sizeText(size)), make("span", "plot", filled, mark), make("b", "", text(cost))];
  });
  const ticks = [0, top / 2, top].map((tick) => make("span", "", number(tick)));
  const axis = [make("span", "label soft", "size"), make("span", "axis", ticks), make("span")];
  return make("figure", "", make("h3", "", title), make("div", "chart", rows, axis), make("figcaption", "soft", unit));
}

// An even end for an axis, so that its middle is a whole number.
function axisEnd(values) {
  const most = Math.max(2, ...values);
  const step = most > 64 ? 32 : 2;
  return Math.ceil(most / step) * step;
}

const REGISTERS = {
  title: "Registers",
  unit: "vector registers per work-item",
  value: (cost) => cost.registers ?? 0,
  text: registersText,
  limit: (cost) => cost.register_limit,
};
const SPILLS = {
  title: "Spills",
  unit: "registers spilled to memory",
  value: (cost) => cost.spills ?? 0,
  text: (cost) => number(cost.spills),
  tone: "warning",
};
const OCCUPANCY = {
  title: "Occupancy",
  unit: "% of the waves that a unit can hold",
  value: (cost) => cost.occupancy * 100,
  text: occupancyText,
};

export function costCharts(kernel) {
  const sizes = kernel.sizes.filter(({ cost }) => cost?.occupancy != null);
  if (!sizes.length) return null;
  const costs = sizes.map(({ cost }) => cost);
  const isCompiled = costs.some((cost) => cost.registers != null);
  const charts = [
    isCompiled && barChart(sizes, axisEnd(costs.flatMap((cost) => [cost.registers, cost.register_limit])), REGISTERS),
    barChart(sizes, 100, OCCUPANCY),
    kernel.spills > 0 && barChart(sizes, axisEnd([kernel.spills]), SPILLS),
  ];
  const marks = [
    isCompiled && "The upright line is the most registers that a group of that size allows.",
    costs.some((cost) => cost.registers == null) &&
      "≤ and a pale bar mark an upper bound, for a copy that was not compiled.",
    costs.some((cost) => cost.rough) && "~ marks a rough figure: the kernel calls a function that is not linked.",
  ];
  return [make("div", "charts", charts), make("p", "soft legend", marks.filter(Boolean).join(" "))];
}
