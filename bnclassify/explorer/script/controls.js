// The header's switches: the view and the colour scheme.

import { byId } from "./elements.js";
import { network } from "./network.js";

const SCHEME_KEY = "bnclassify-colour-scheme";

export const phone = matchMedia("(width < 760px)");

export function showView(name) {
  document.body.dataset.view = name;
  for (const view of ["form", "graph"]) byId(`show-${view}`).setAttribute("aria-pressed", view === name);
}

/** A notebook's frame may not use the browser's storage, and there the scheme is not kept. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

const root = document.documentElement;
root.style.colorScheme = withStorage((storage) => storage.getItem(SCHEME_KEY)) ?? "";
byId("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(SCHEME_KEY, root.style.colorScheme));
});
// The graph of a tuned model says little to someone who has a record to score.
showView(phone.matches || network.isTuned ? "form" : "graph");
