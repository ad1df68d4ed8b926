// Runs in a browser for tests/report/browser.py: asks it for scripts, and runs them on a report in a frame.

const frame = document.querySelector("iframe");
const next = (target, event) => new Promise((resolve) => target.addEventListener(event, resolve, { once: true }));
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const search = () => all("#search")[0];

function luminance(colour) {
  const [r, g, b] = colour.match(/[\d.]+/g).map((part) => (colour.startsWith("color") ? part : part / 255));
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((Number(value) + 0.055) / 1.055) ** 2.4);
  return 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
}

const tools = {
  all,
  texts,
  names: () => texts("#kernels .name"),
  click: (selector, text = "") =>
    all(selector)
      .find((node) => node.textContent.includes(text))
      .click(),
  address: () => frame.contentWindow.location.href,
  async open(address, width = 1440) {
    frame.style.width = `${width}px`;
    for (const each of ["about:blank", address]) {
      frame.contentWindow.location.replace(each);
      await next(frame, "load");
    }
  },
  async back() {
    frame.contentWindow.history.back();
    await next(frame.contentWindow, "popstate");
  },
  type(text) {
    search().value = text;
    search().dispatchEvent(new Event("input"));
  },
  press: (key, target = search()) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })),
  isInView(selector) {
    const box = all(selector)[0].getBoundingClientRect();
    return box.height > 0 && box.top >= 0 && box.top < frame.contentWindow.innerHeight - 20;
  },
  // Elements whose content is wider than they are, but for tables that are meant to scroll.
  cutOff: () =>
    all("html, body *:not(.scrolls, select, input)")
      .filter((node) => node.clientWidth && node.scrollWidth > node.clientWidth + 2)
      .map((node) => `${node.tagName}.${node.className}`),
  // As WCAG defines it, of an element's text against the nearest background.
  contrast(node) {
    const style = (each) => frame.contentWindow.getComputedStyle(each);
    let behind = node;
    while (!/^rgb\(/.test(style(behind).backgroundColor)) behind = behind.parentElement;
    const pair = [style(node).color, style(behind).backgroundColor].map((colour) => luminance(colour) + 0.05);
    return Math.max(...pair) / Math.min(...pair);
  },
};

const AsyncFunction = (async () => {}).constructor;
let seen = null;
for (;;) {
  const script = await (await fetch("/next", { method: "POST", body: JSON.stringify(seen) })).text();
  seen = {};
  try {
    await new AsyncFunction("seen", ...Object.keys(tools), script)(seen, ...Object.values(tools));
  } catch (error) {
    seen.error = `${error}\n${error.stack}`;
  }
}
