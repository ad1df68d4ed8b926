// Draws what the address asks for, and handles the keyboard.

import { currentView, go } from "./address.js";
import { findingView, kernelView } from "./detail.js";
import { byId, make } from "./dom.js";
import { drawLists, markRows, sortedKernels } from "./lists.js";
import { bestMatch, data } from "./model.js";

const search = byId("search");
const pane = byId("pane");
let drawn = {};

// With nothing chosen, a wide page shows the worst finding, or else the kernel that takes the most time.
function fallback() {
  const finding = data.findings.find((each) => each.severity !== "note" || !data.kernels.length);
  return [finding ? finding.owner : (data.runs[0]?.owner ?? sortedKernels("")[0]), finding];
}

function drawDetail(view, kernel, finding) {
  const isPicking = document.activeElement.matches("select");
  const empty = make("p", "empty", "No kernels were found.");
  const content = kernel ? kernelView(kernel, finding, view.copy) : finding ? findingView(finding) : empty;
  byId("detail").replaceChildren(make("div", "", content));
  if (isPicking) pane.querySelector("select")?.focus({ preventScroll: true });
  else pane.scrollTop = view.copy ? (pane.querySelector(".copies")?.offsetTop ?? 0) - byId("close").offsetHeight : 0;
}

function draw() {
  const view = currentView();
  const hasChanged = (...fields) => fields.some((field) => view[field] !== drawn[field]);
  const chosen = [
    data.kernels.find(({ key }) => key === view.kernel),
    data.findings.find(({ key }) => key === view.finding),
  ];
  const isOpen = chosen.some(Boolean);
  const [kernel, finding] = isOpen ? chosen : fallback();
  document.body.classList.toggle("opened", isOpen);
  if (search.value !== view.search) search.value = view.search;
  if (hasChanged("search", "sort")) drawLists(view);
  if (hasChanged("kernel", "finding", "copy")) {
    drawDetail(view, kernel, finding);
    if (isOpen && pane.getBoundingClientRect().top > innerHeight * 0.6) pane.scrollIntoView();
  }
  markRows(kernel, finding);
  drawn = view;
}

function stepRows(event, by) {
  const rows = [...document.querySelectorAll("button.row")].filter((node) => !node.closest("details:not([open])"));
  const next = rows[rows.indexOf(event.target) + by];
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (getComputedStyle(pane).position === "sticky") go(next.target, false);
}

const closeDetail = () => go({ kernel: "", finding: "", copy: "" });

byId("close").onclick = closeDetail;
search.oninput = () => go({ search: search.value }, false);
addEventListener("keydown", (event) => {
  const isSearching = event.target === search;
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (by && (isSearching || event.target.matches?.("button.row"))) {
    stepRows(event, by);
  } else if (event.key === "Enter" && isSearching) {
    const target = search.value.trim() && bestMatch(search.value, sortedKernels(currentView().sort));
    if (target) go(target);
  } else if (event.key === "Escape" && !isSearching) {
    closeDetail();
  } else if (event.key === "/" && !isSearching) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("popstate", draw);
draw();
