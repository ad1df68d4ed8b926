// The lists of findings, runs and kernels. Rows wrap instead of being cut, and long lists grow on request.

import { go } from "./address.js";
import { breakable, byId, counted, dot, itemsOf, make, number, place, prose, sizeText } from "./dom.js";
import { data, matcher, toFinding, toKernel } from "./model.js";
import { RUNS_TITLE, runCells } from "./runs.js";

const FIRST_FINDINGS = 3;
const FIRST_RUNS = 8;
const PAGE = 60;
const STATE_ORDER = Object.keys(data.states);

// A title, a key, and whether the first click puts the largest first.
const SORTS = {
  name: ["Kernel", (kernel) => kernel.name.toLowerCase()],
  file: ["File", (kernel) => kernel.file.toLowerCase()],
  size: ["Size", (kernel) => Math.max(0, ...kernel.sizes.map(({ size }) => itemsOf(size))), true],
  copies: ["Copies", (kernel) => kernel.copies.length, true],
  spills: ["Spills", (kernel) => kernel.spills, true],
  state: ["State", (kernel) => STATE_ORDER.indexOf(kernel.state)],
};

// `sort` is a key of SORTS, with a minus before it for the largest first.
function parseSort(sort) {
  const name = sort.replace(/^-/, "");
  return Object.hasOwn(SORTS, name) ? [name, name === sort ? 1 : -1] : ["state", 1];
}

export function sortedKernels(sort) {
  const [name, order] = parseSort(sort);
  const keyed = data.kernels.map((kernel) => [SORTS[name][1](kernel), kernel]);
  return keyed.sort(([a], [b]) => order * ((a > b) - (a < b))).map(([, kernel]) => kernel);
}

function row(target, cells) {
  const node = make(target ? "button" : "div", "row", cells);
  if (target) Object.assign(node, { type: "button", target, onclick: () => go(target) });
  return node;
}

// The first rows, and a button that puts the next ones in its place.
function paged(items, view, first) {
  const rest = items.slice(first);
  const rows = items.slice(0, first).map(view);
  if (!rest.length) return rows;
  const more = make(
    "button",
    "more",
    rest.length > PAGE ? `Show ${PAGE} more of ${number(rest.length)}` : `Show ${rest.length} more`,
  );
  more.onclick = () => {
    const added = paged(rest, view, PAGE);
    more.replaceWith(...added);
    added[0].focus();
  };
  return [...rows, more];
}

function fill(id, all, shown, rows, emptyText) {
  const section = byId(id);
  section.querySelector(".count").textContent =
    (shown.length < all.length ? `${number(shown.length)} of ` : "") + number(all.length);
  const empty = make("p", "empty", all.length ? "Nothing matches." : emptyText);
  section.querySelector(".rows").replaceChildren(...(shown.length ? rows : [empty]));
}

function findingRow(finding) {
  return row(toFinding(finding), [
    make("span", "", prose(finding.message)),
    make("span", "soft mono", breakable(place(finding))),
  ]);
}

function causeView(findings, isSearched) {
  const [{ severity, code }] = findings;
  const tag = make("span", "tag", counted(findings.length, severity));
  const summary = make("summary", "", tag, " ", make("b", "", code), make("span", "soft", " ", prose(findings[0].fix)));
  const node = make("details", `cause ${severity}`, summary, paged(findings, findingRow, FIRST_FINDINGS));
  node.open = isSearched || severity !== "note";
  return node;
}

function drawFindings(matches, isSearched) {
  const shown = data.findings.filter(matches);
  const causes = new Map();
  for (const finding of shown) {
    const key = `${finding.severity} ${finding.code}`;
    if (!causes.has(key)) causes.set(key, []);
    causes.get(key).push(finding);
  }
  const views = [...causes.values()].map((findings) => causeView(findings, isSearched));
  fill("findings", data.findings, shown, views, "There are no findings. The steps above say what is left.");
}

function drawRuns(matches) {
  const shown = data.runs.filter(matches);
  byId("runs").hidden = !data.runs.length;
  byId("runs").querySelector(".title").textContent = RUNS_TITLE;
  const view = (run) => row(run.owner && toKernel(run.owner), runCells(run));
  fill("runs", data.runs, shown, paged(shown, view, FIRST_RUNS), "");
}

function kernelRow(kernel) {
  const facts = [
    kernel.sizes.length > 0 && make("span", "", "at ", kernel.sizes.map(({ size }) => sizeText(size)).join(", ")),
    kernel.copies.length > 0 && make("span", "soft", counted(kernel.copies.length, "copy", "copies")),
    kernel.spills > 0 && make("span", "tag warning", counted(kernel.spills, "spill")),
  ];
  return row(toKernel(kernel), [
    make("span", "mono name", breakable(kernel.name)),
    make("span", "state", dot(kernel.state), data.states[kernel.state].label),
    make("span", "soft mono", breakable(place(kernel))),
    make("span", "facts", facts),
  ]);
}

function drawKernels(matches, sort) {
  const [current, order] = parseSort(sort);
  const buttons = Object.entries(SORTS).map(([name, [title, , isDescending]]) => {
    const button = make("button", "", title);
    if (name === current) button.dataset.order = order;
    button.onclick = () => {
      go({ sort: (name === current ? order > 0 : isDescending) ? `-${name}` : name }, false);
      document.querySelector(".columns [data-order]").focus();
    };
    return button;
  });
  document.querySelector(".columns").replaceChildren(make("span", "soft", "Sort by"), ...buttons);
  const shown = sortedKernels(sort).filter(matches);
  fill("kernels", data.kernels, shown, paged(shown, kernelRow, PAGE), "No kernels were found.");
}

export function drawLists({ search, sort }) {
  const matches = matcher(search);
  drawFindings(matches, search.trim() !== "");
  drawRuns(matches);
  drawKernels(matches, sort);
}

export function markRows(kernel, finding) {
  for (const node of document.querySelectorAll("button.row")) {
    node.ariaCurrent = node.target.finding ? node.target.finding === finding?.key : node.target.kernel === kernel?.key;
  }
}
