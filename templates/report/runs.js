// What runs have shown of a kernel: its time, whether its results agree, and its gain from tuning.

import { bar } from "./chart.js";
import { breakable, counted, dot, duration, make, number, sizeText, table } from "./dom.js";
import { data } from "./model.js";

const TOTAL_TIME = data.runs.reduce((sum, run) => sum + run.nanoseconds, 0);
const RESULT_TONES = { identical: "good", close: "good", differs: "error", unstable: "warning" };

export const RUNS_TITLE = TOTAL_TIME ? `Where the time goes on ${data.capturedOn.join(", ")}` : "What ran";

const resultTag = (result) =>
  result && make("span", "", dot(RESULT_TONES[result] ?? "pending"), result.replace("-", " "));
const factorText = (factor) => `${factor.toFixed(2)}×`;

function shareText(nanoseconds) {
  const percent = (nanoseconds / TOTAL_TIME) * 100;
  return `${percent < 1 ? "<1" : Math.round(percent)}%`;
}

export function runCells(run) {
  const time = run.nanoseconds > 0 && `${shareText(run.nanoseconds)} · ${duration(run.nanoseconds)}`;
  const facts = [time, run.count > 0 && counted(run.count, "launch", "launches")].filter(Boolean).join(" · ");
  const gains = Object.entries(run.gains).map(([device, factor]) => {
    const text = factor > 1.005 ? `${factorText(factor)} as fast` : "no gain";
    return Object.assign(make("span", factor > 1.005 ? "tag good" : "soft", text), { title: `Tuned on ${device}` });
  });
  return [
    make("span", "mono name", breakable(run.name)),
    make("span", "facts", make("span", "soft", facts), resultTag(run.result), gains),
    TOTAL_TIME > 0 && make("span", "share", bar(run.nanoseconds / TOTAL_TIME)),
  ];
}

function tunedText({ device, before, after, note }) {
  const change = `${factorText(before / after)}: ${duration(before * 1e3)} → ${duration(after * 1e3)} on ${device}`;
  return make("div", "", after < before ? change : "no gain", note && make("div", "soft", note));
}

// A title, whether a row has anything for the column, and the cell.
const RUN_COLUMNS = [
  ["Size", () => true, (row) => make("span", "mono", sizeText(row.size))],
  ["Launches", (row) => row.count, (row) => number(row.count)],
  ["Time", (row) => row.nanoseconds, (row) => duration(row.nanoseconds)],
  ["Served by", (row) => row.route, (row) => Object.assign(make("span", "", row.route), { title: row.ran })],
  ["Result", (row) => row.result, (row) => [resultTag(row.result), row.reason && make("div", "soft", row.reason)]],
  ["Gain, per launch", (row) => row.tuned.length, (row) => row.tuned.map(tunedText)],
];

export function runView(run) {
  const columns = RUN_COLUMNS.filter(([, has]) => run.sizes.some(has));
  const rows = run.sizes.map((row) => columns.map(([, has, cell]) => (has(row) ? cell(row) : "–")));
  return [
    make("h3", "", "Runs of kernels with this name"),
    table(
      "figures runs",
      columns.map(([title]) => title),
      rows,
    ),
  ];
}
