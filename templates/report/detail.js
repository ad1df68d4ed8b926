// The pane that shows one kernel or one finding.

import { costCharts, occupancyText, registersText } from "./chart.js";
import { copiesView } from "./compare.js";
import { breakable, counted, dot, make, number, place, prose, sizeText, table } from "./dom.js";
import { data, runsByName } from "./model.js";
import { runView } from "./runs.js";

const MOST_SHOWN = 40;

const sourceLine = (step) => make("pre", "excerpt", make("span", "soft", `${place(step)}  `), step.text);

function limited(items, view) {
  const more = items.length - MOST_SHOWN;
  return [items.slice(0, MOST_SHOWN).map(view), more > 0 && make("p", "soft", `and ${number(more)} more`)];
}

export function findingView(finding) {
  const code = data.codes[finding.code];
  return make(
    "div",
    `finding ${finding.severity}`,
    make("p", "", make("span", "tag", `${finding.severity} `), prose(finding.message)),
    finding.file && sourceLine(finding),
    finding.notes.map((note) => make("p", "soft", prose(note))),
    make("p", "fix", make("b", "", "Fix: "), prose(finding.fix)),
    make("details", "", make("summary", "", finding.code), prose(code.cause)),
  );
}

function originView(origin) {
  const title = `${origin.kind} ${place(origin)}`;
  if (!origin.trail.length) return make("div", "soft", title);
  return make("details", "", make("summary", "", title), origin.trail.map(sourceLine));
}

const COST_COLUMNS = [
  ["Registers", registersText],
  ["Spills", (cost) => number(cost.spills)],
  ["Local bytes", (cost) => number(cost.local_bytes)],
  ["Groups/unit", (cost) => number(cost.groups_per_unit)],
  ["Occupancy", occupancyText],
  ["Limited by", (cost) => cost.limited_by ?? "–"],
];

function sizesView(kernel) {
  const columns = COST_COLUMNS.filter(([, text]) => kernel.sizes.some(({ cost }) => cost && text(cost) !== "–"));
  const rows = kernel.sizes.map(({ size, cost, origins }) => [
    make("span", "mono", sizeText(size)),
    ...columns.map(([, text]) => (cost ? text(cost) : "–")),
    limited(origins, originView),
  ]);
  return [
    make("h3", "", "Sizes"),
    table("figures sizes", ["Size", ...columns.map(([title]) => title), "Came from"], rows),
  ];
}

function launchView(launch) {
  const where = make("span", "mono", place(launch));
  return make("p", "", dot(launch.covered ? "good" : "warning"), where, make("span", "soft", "  ", prose(launch.text)));
}

function heading(kernel) {
  const state = data.states[kernel.state];
  const [built, all] = kernel.compiled ?? [];
  const facts = [
    place(kernel),
    kernel.why || state.meaning,
    all && `${built} of ${counted(all, "copy", "copies")} compiled`,
  ];
  return [
    make("h2", "", breakable(kernel.name)),
    make(
      "p",
      "soft",
      make("span", `tag ${kernel.state}`, state.label),
      prose(["", ...facts.filter(Boolean)].join(" · ")),
    ),
  ];
}

function copyFor(kernel, size) {
  const named = (pattern) => kernel.copies.find(({ name }) => pattern.test(name));
  return named(new RegExp(`_clspec_${size}$`)) ?? named(/_clspec_remap(_sized)?$/);
}

// `first` is the finding that was chosen, and `copyName` the copy; either may be absent.
export function kernelView(kernel, first, copyName) {
  const others = kernel.findings.map((index) => data.findings[index]).filter((each) => each !== first);
  const copy =
    kernel.copies.find(({ name }) => name === copyName) ??
    (first?.size ? copyFor(kernel, first.size) : kernel.copies[0]);
  const noCopy = kernel.copies.length > 0 && make("p", "soft legend", `There is no copy for ${first?.size}.`);
  const run = runsByName.get(kernel.name);
  return [
    heading(kernel),
    first && findingView(first),
    limited(others, findingView),
    run && runView(run),
    costCharts(kernel),
    kernel.sizes.length > 0 && sizesView(kernel),
    copy ? copiesView(kernel, copy) : noCopy,
    kernel.launches.length > 0 && [make("h3", "", "Launches"), limited(kernel.launches, launchView)],
  ];
}
