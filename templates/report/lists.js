// A scrolling list that keeps only the rows in view in the document.
class List {
  constructor(id, all, rowHeight, cellsOf, onPick, emptyText) {
    Object.assign(this, { all, rowHeight, cellsOf, onPick, emptyText, items: [], picked: null });
    this.section = document.getElementById(id);
    this.window = this.section.querySelector(".rows");
    this.sheet = this.window.appendChild(make("div"));
    this.window.onscroll = () => this.draw();
    this.window.onkeydown = (event) => this.step(event);
    addEventListener("resize", () => this.draw());
  }

  filter(words) {
    this.items = this.all.filter((item) => words.every((word) => item.searched.includes(word)));
    const shown = words.length ? number(this.items.length) + " of " : "";
    this.section.querySelector(".count").textContent = shown + number(this.all.length);
    this.sheet.style.height = this.items.length ? this.items.length * this.rowHeight + "px" : "";
    this.window.scrollTop = 0;
    this.draw();
  }

  draw() {
    const first = Math.floor(this.window.scrollTop / this.rowHeight);
    const visible = this.items.slice(first, first + Math.ceil(innerHeight / this.rowHeight) + 1);
    const rows = visible.map((item, offset) => {
      const row = make("div", "row", this.cellsOf(item));
      Object.assign(row, { role: "option", ariaSelected: item === this.picked, onclick: () => this.onPick(item) });
      Object.assign(row.style, { top: (first + offset) * this.rowHeight + "px", height: this.rowHeight + "px" });
      return row;
    });
    const empty = make("p", "empty", this.all.length ? "Nothing matches." : this.emptyText);
    this.sheet.replaceChildren(...(rows.length ? rows : [empty]));
  }

  pick(item) {
    this.picked = item;
    const top = this.items.indexOf(item) * this.rowHeight;
    const view = this.window;
    if (top >= 0) view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + this.rowHeight - view.clientHeight));
    this.draw();
  }

  step(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const item = by && this.items[this.items.indexOf(this.picked) + by];
    if (!item) return;
    event.preventDefault();
    this.onPick(item);
  }
}

function select(kernel, finding) {
  findings.pick(finding);
  kernels.pick(kernel);
  if (kernel) showKernel(kernel, finding);
  else showDetail([finding ? findingView(finding) : make("p", "empty", "No kernels were found.")]);
}

function titled(className, text) {
  return Object.assign(make("span", className, text), { title: text });
}

const sizesText = (kernel) => kernel.sizes.map(({ size }) => sizeText(size)).join(", ");

const STATE_ORDER = Object.keys(data.states);

// Title, sort key, first direction, cell.
const COLUMNS = [
  ["Kernel", (k) => k.name.toLowerCase(), 1, (k) => titled("mono", k.name)],
  ["File", (k) => k.file.toLowerCase(), 1, (k) =>
    Object.assign(make("span", "soft", k.file.split("/").pop()), { title: place(k) })],
  ["Sizes", (k) => Math.max(0, ...k.sizes.map(({ size }) => itemsOf(size))), -1, (k) => titled("", sizesText(k))],
  ["Copies", (k) => k.copies.length, -1, (k) => make("span", "", k.copies.length || "")],
  ["Spills", (k) => k.spills, -1, (k) => make("span", "tag warning", k.spills || "")],
  ["State", (k) => STATE_ORDER.indexOf(k.state), 1, (k) => make("span", "", dot(k.state), data.states[k.state].label)],
];

const normal = (text) => text.toLowerCase().replaceAll("×", "x");

for (const finding of data.findings) {
  finding.searched = normal([finding.severity, finding.code, finding.file, finding.message, finding.kernel].join(" "));
}
for (const kernel of data.kernels) {
  const own = kernel.findings.map((index) => data.findings[index]);
  for (const finding of own) finding.owner ??= kernel;
  kernel.spills = Math.max(0, ...kernel.sizes.map(({ cost }) => cost?.spills ?? 0));
  kernel.searched = normal([
    kernel.name, kernel.file, data.states[kernel.state].label,
    ...kernel.sizes.map(({ size }) => size.join("x")), ...own.map((finding) => finding.code),
  ].join(" "));
}

const findings = new List("findings", data.findings, 44,
  (f) => [make("span", "", dot(f.severity), f.message), make("span", "soft", `${f.severity} · ${f.code} · ${place(f)}`)],
  (finding) => select(finding.owner, finding), "Nothing is left to do by hand.");
const kernels = new List("kernels", [...data.kernels], 29,
  (kernel) => COLUMNS.map((column) => column[3](kernel)), (kernel) => select(kernel), "No kernels were found.");

const search = document.getElementById("search");
search.oninput = () => {
  const words = normal(search.value).split(/\s+/).filter(Boolean);
  findings.filter(words);
  kernels.filter(words);
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});

const buttons = COLUMNS.map(([title, keyOf, firstOrder]) => {
  const button = make("button", "", title);
  button.onclick = () => {
    const order = -button.dataset.order || firstOrder;
    for (const other of buttons) delete other.dataset.order;
    button.dataset.order = order;
    const keys = new Map(data.kernels.map((kernel) => [kernel, keyOf(kernel)]));
    kernels.all = [...data.kernels].sort((a, b) => order * ((keys.get(a) > keys.get(b)) - (keys.get(a) < keys.get(b))));
    search.oninput();
  };
  return button;
});
document.querySelector(".columns").append(...buttons);
buttons.at(-1).click();
const worst = data.findings.find((finding) => finding.severity !== "note" || !data.kernels.length);
select(worst ? worst.owner : kernels.all[0], worst);
