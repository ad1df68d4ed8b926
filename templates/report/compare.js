// A kernel's text beside that of one of its copies.

import { go } from "./address.js";
import { make, readJson } from "./dom.js";

// Parsed on first use. A text is a list of indexes into `lines`.
let sources;

const MOST_WORDS = 1000; // of a line that is compared word by word, in quadratic time
// What a copy adds only to save and restore macros and line numbers.
const BOOKKEEPING = /^(#(?!define (?!__))|\/\* \w+ \*\/$|$)/;

// Pairs equal items by a longest common subsequence, and yields what lies between as [old, new] runs.
function* hunks(old, fresh) {
  const width = fresh.length + 1;
  const common = new Uint16Array((old.length + 1) * width);
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = old[i] === fresh[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  let i = 0,
    j = 0;
  while (i < old.length || j < fresh.length) {
    const removed = [],
      added = [];
    while (old[i] !== fresh[j]) {
      const dropOld =
        j === fresh.length || (i < old.length && common[(i + 1) * width + j] >= common[i * width + j + 1]);
      if (dropOld) removed.push(old[i++]);
      else added.push(fresh[j++]);
    }
    yield [removed, added];
    if (i < old.length) yield [[old[i++]], [fresh[j++]]];
  }
}

// How many characters two lines share at their start and at their end.
function sharedEnds(one, other) {
  const limit = Math.min(one.length, other.length);
  let start = 0,
    end = 0;
  while (start < limit && one[start] === other[start]) start++;
  while (start + end < limit && one.at(-1 - end) === other.at(-1 - end)) end++;
  return [start, end];
}

// Sets each removed line beside the added line that is most like it.
function* pairs(removed, added) {
  for (const line of removed) {
    const likeness = added.map((other) => sharedEnds(line, other).reduce((a, b) => a + b));
    const best = likeness.indexOf(Math.max(...likeness));
    for (const other of added.splice(0, best)) yield [null, other];
    yield [line, added.length ? added.shift() : null];
  }
  for (const other of added) yield [null, other];
}

function codeCell(line, other, className) {
  if (line === null || line === other) return make("td", "", line);
  if (other === null) return make("td", className, line);
  const [own, others] = [line, other].map((text) => text.match(/\w+|./gs) ?? []);
  if (Math.max(own.length, others.length) > MOST_WORDS) return make("td", className, line);
  const runs = [...hunks(own, others)].filter(([words]) => words.length);
  const parts = runs.map(([words, beside]) => (words[0] === beside[0] ? words[0] : make("mark", "", words.join(""))));
  return make("td", className, parts);
}

function comparison(copy) {
  sources ??= readJson("sources");
  const heads = [make("th"), make("th", "", "Original"), make("th", "", "Copy ", make("span", "soft", copy.name))];
  const listing = make("table", "compare", make("tr", "", heads));
  const text = (indexes) => indexes.map((index) => sources.lines[index]);
  let line = copy.line;
  for (const [removed, added] of hunks(sources.texts[copy.original], sources.texts[copy.text])) {
    for (const [old, fresh] of pairs(text(removed), text(added))) {
      const gutter = make("td", "", old === null ? "" : line++);
      const kind = old === null && BOOKKEEPING.test(fresh) ? "bookkeeping" : "";
      listing.append(make("tr", kind, gutter, codeCell(old, fresh, "old"), codeCell(fresh, old, "new")));
    }
  }
  return listing;
}

export function copiesView(kernel, shown) {
  const picker = make(
    "select",
    "",
    kernel.copies.map((copy) => new Option(copy.name, copy.name, false, copy === shown)),
  );
  picker.ariaLabel = "Copy";
  picker.onchange = () => go({ kernel: kernel.key, copy: picker.value }, false);
  const holder = make("div", "", comparison(shown));
  const all = Object.assign(make("input"), { type: "checkbox" });
  all.onchange = () => holder.classList.toggle("whole", all.checked);
  const title = make("h3", "", "The original beside its copy", picker, make("label", "soft", all, "every directive"));
  return make("section", "copies", title, holder);
}
