// The page's state lives in the address, so that reloading, sharing and Back all keep it.

const FIELDS = ["kernel", "finding", "copy", "search", "sort"];

export function currentView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(FIELDS.map((field) => [field, parameters.get(field) ?? ""]));
}

function addressOf(changes) {
  const fields = Object.entries({ ...currentView(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

// Opening something is a step that Back undoes. Typing, sorting and stepping with the arrow keys are not.
export function go(changes, isStep = true) {
  const address = addressOf(changes);
  history[isStep && address !== addressOf({}) ? "pushState" : "replaceState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
