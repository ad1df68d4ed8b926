const MOST_SHOWN = 40;

const sourceLine = (step) => make("pre", "excerpt", make("span", "soft", place(step) + "  "), step.text);

function limited(items, view) {
  const more = items.length - MOST_SHOWN;
  return [...items.slice(0, MOST_SHOWN).map(view), more > 0 && make("p", "soft", `and ${number(more)} more`)];
}

function findingView(finding) {
  const code = data.codes[finding.code];
  return make("div", "finding " + finding.severity,
    make("p", "", make("span", "tag", finding.severity + " "), finding.message),
    finding.file && sourceLine(finding),
    finding.notes.map((note) => make("p", "soft", note)),
    make("p", "", make("b", "", "Fix: "), code.fix),
    make("details", "", make("summary", "", finding.code), code.cause));
}

function originView(origin) {
  const title = origin.kind + " " + place(origin);
  if (!origin.trail.length) return make("div", "soft", title);
  return make("details", "", make("summary", "", title), origin.trail.map(sourceLine));
}

const COST_COLUMNS = [
  ["Registers", (cost) => number(cost.registers)],
  ["Spills", (cost) => number(cost.spills)],
  ["Local bytes", (cost) => number(cost.local_bytes)],
  ["Groups/unit", (cost) => number(cost.groups_per_unit)],
  ["Limited by", (cost) => cost.limited_by ?? "–"],
];

function sizesView(kernel) {
  const columns = kernel.sizes.some(({ cost }) => cost) ? COST_COLUMNS : [];
  const titles = ["Size", ...columns.map(([title]) => title), "Came from"];
  const rows = kernel.sizes.map(({ size, cost, origins }) => make("tr", "",
    make("td", "mono", sizeText(size)),
    columns.map(([, text]) => make("td", "", cost ? text(cost) : "–")),
    make("td", "", limited(origins, originView))));
  const head = make("tr", "", titles.map((title) => make("th", "", title)));
  return [make("h3", "", "Sizes"), make("table", "sizes", head, rows)];
}

function launchView(launch) {
  const state = launch.complete ? "settled" : "open";
  return make("p", "", dot(state), make("span", "mono", place(launch)), make("span", "soft", "  " + launch.text));
}

// `first` is the finding that was clicked, if one was.
function showKernel(kernel, first) {
  const others = kernel.findings.map((index) => data.findings[index]).filter((each) => each !== first);
  const state = data.states[kernel.state];
  const parts = [
    make("h2", "", kernel.name),
    make("p", "soft", make("span", "tag " + kernel.state, state.label), ` · ${place(kernel)} · `, kernel.why || state.meaning),
    first && findingView(first),
    limited(others, findingView),
    costCharts(kernel),
    kernel.sizes.length > 0 && sizesView(kernel),
    kernel.copies.length > 0 && copiesView(kernel),
    kernel.launches.length > 0 && [make("h3", "", "Launches"), ...limited(kernel.launches, launchView)],
  ];
  showDetail(parts.flat().filter(Boolean));
}

function showDetail(parts) {
  const detail = document.getElementById("detail");
  detail.replaceChildren(...parts);
  detail.scrollTop = 0;
}
