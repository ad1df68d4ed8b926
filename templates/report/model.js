// The report's data, with the links between its parts, and searching it.

import { place, readJson } from "./dom.js";

export const data = readJson("data");
export const runsByName = new Map(data.runs.map((run) => [run.name, run]));

const normal = (text) => text.toLowerCase().replaceAll("×", "x").replaceAll("\\", "/");
const sitesOf = (kernel) => [
  ...kernel.launches,
  ...kernel.sizes.flatMap(({ origins }) => origins.flatMap((each) => [each, ...each.trail])),
];

for (const [index, finding] of data.findings.entries()) {
  finding.key = String(index);
  finding.searched = normal(
    [finding.severity, finding.code, place(finding), finding.message, finding.kernel].join(" "),
  );
}
for (const kernel of data.kernels) {
  const own = kernel.findings.map((index) => data.findings[index]);
  const run = runsByName.get(kernel.name);
  for (const finding of own) finding.owner ??= kernel;
  if (run) run.owner ??= kernel;
  kernel.key = `${kernel.name}@${place(kernel)}`;
  kernel.spills = Math.max(0, ...kernel.sizes.map(({ cost }) => cost?.spills ?? 0));
  kernel.searched = normal(
    [
      kernel.key,
      data.states[kernel.state].label,
      run?.result,
      ...kernel.sizes.map(({ size }) => size.join("x")),
      ...kernel.copies.map((copy) => copy.name),
      ...sitesOf(kernel).map(place),
      ...own.map((finding) => finding.code),
    ].join(" "),
  );
}
for (const run of data.runs) run.searched = run.owner?.searched ?? normal(`${run.name} ${run.result ?? ""}`);

// `file:line`, as a test of whether a place or a definition is there. A compiler's column may follow.
function placeTest(word) {
  const [, file, line] = word.match(/^(.+?):(\d+)(?::\d+)?:?$/) ?? [];
  if (!file) return () => false;
  const isFile = (name) => `/${name}`.endsWith(`/${file}`) || file.endsWith(`/${name}`);
  return (where) => where.line <= line && line <= (where.end ?? where.line) && isFile(normal(where.file));
}

export function matcher(query) {
  const words = normal(query).split(/\s+/).filter(Boolean);
  const tests = words.map((word) => {
    const isAt = placeTest(word);
    const places = (item) => (item.launches ? [item, ...sitesOf(item)] : item.file ? [item] : []);
    return (item) => item.searched.includes(word) || (word.includes(":") && places(item).some(isAt));
  });
  return (item) => tests.every((test) => test(item));
}

export const toKernel = (kernel, copy) => ({ kernel: kernel.key, finding: "", copy: copy?.name ?? "" });
export const toFinding = (finding) => ({ kernel: finding.owner?.key ?? "", finding: finding.key, copy: "" });

// What Enter opens: what the query names exactly, or else the first of `kernels` or of the findings that matches.
export function bestMatch(query, kernels) {
  const wanted = normal(query.trim());
  const [isAt, matches] = [placeTest(wanted), matcher(query)];
  const isNamed = ({ name }) => normal(name) === wanted;
  const exact = data.findings.find(isAt);
  if (exact) return toFinding(exact);
  const kernel =
    kernels.find((each) => isNamed(each) || each.copies.some(isNamed)) ??
    kernels.find((each) => [each, ...sitesOf(each)].some(isAt)) ??
    (Object.hasOwn(data.codes, wanted) ? null : kernels.find(matches));
  if (kernel)
    return toKernel(kernel, isNamed(kernel) ? null : kernel.copies.find(({ name }) => normal(name).includes(wanted)));
  const finding = data.findings.find(matches);
  return finding && toFinding(finding);
}
