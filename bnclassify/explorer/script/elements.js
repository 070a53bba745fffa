// Building blocks of the page. Names only ever enter it as text, never as markup.

const CONTAINERS = "table, tbody, .rows";
const LONGEST_VALUE = 40; // characters
const MOST_LISTED = 12;

export function byId(id) {
  return document.getElementById(id);
}

function furnished(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function element(tag, attributes = {}, ...children) {
  return furnished(document.createElement(tag), attributes, children);
}

export function svgElement(tag, attributes = {}, ...children) {
  return furnished(document.createElementNS(byId("edges").namespaceURI, tag), attributes, children);
}

/** Gives `parent` these children, keeping each old one that is the same already, with its layout and focus. */
export function refill(parent, children) {
  const old = [...parent.childNodes];
  const wanted = children.filter(Boolean).map((child) => {
    const same = old.findIndex((other) => other.isEqualNode(child));
    if (same >= 0) return old.splice(same, 1)[0];
    const shell = old.findIndex(
      (other) => other.matches?.(CONTAINERS) && other.cloneNode().isEqualNode(child.cloneNode()),
    );
    if (shell < 0) return child;
    refill(old[shell], [...child.childNodes]);
    return old.splice(shell, 1)[0];
  });
  for (const child of old) child.remove();
  for (const [at, child] of wanted.entries()) {
    if (parent.childNodes[at] !== child) parent.insertBefore(child, parent.childNodes[at] ?? null);
  }
}

/** Text that is left alone needs no new layout. */
export function setText(holder, text) {
  if (!holder.firstChild || !text) holder.textContent = text;
  else if (holder.firstChild.data !== text) holder.firstChild.data = text;
}

/** `Fever = high`, `Age >50` or `Age over 50`. */
export function stated(name, value) {
  return `${name} ${/^(?:[<>≤≥]|(?:up to|over) -?\d)/.test(value) ? "" : "= "}${value}`;
}

export function shortened(text, longest = LONGEST_VALUE) {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

/** `a, b and c`. A long list ends with a count of the rest. */
export function listed(names, joint = "and") {
  const rest = names.length - (MOST_LISTED - 1);
  const shown = rest > 1 ? [...names.slice(0, -rest), `${rest} more`] : names;
  return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(` ${joint} `);
}

export function bold(text, id) {
  return element("b", id ? { id } : {}, text);
}

export function note(text) {
  return element("p", { class: "note" }, text);
}

/** A name, a bar and a figure. */
export function barRow(name, tag = "div") {
  return element(
    tag,
    { class: "row", title: name },
    element("span", { class: "name" }, name),
    element("span", { class: "track" }),
    element("span", { class: "figure" }),
  );
}

/** `value` is kept in full, for whoever inspects the page. The bar fills `share` of its track. */
export function setBar(row, value, figure, share = value) {
  const [, track, label] = row.children;
  row.dataset.value = value;
  // A background needs no new layout.
  const length = `${(100 * share || 0).toFixed(1)}%`;
  track.style.backgroundSize = row.parentNode?.matches(".bins") ? `100% ${length}` : `${length} 100%`;
  setText(label, figure);
  return row;
}

export function tableRow(heading, cells, className = "") {
  const data = cells.map((cell) => element("td", {}, cell));
  return element("tr", { class: className }, element("th", { scope: "row" }, heading), ...data);
}

export function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

/** One of `probabilities`, with two significant digits or more. Only a certain one reads 100%. */
export function percent(probability, probabilities) {
  if (Number.isNaN(probability)) return "–";
  if (probability > 0 && probability < 1e-8) return "<0.000001%";
  if (probability > 0 && probability < 0.01) return `${(100 * probability).toPrecision(2)}%`;
  const nearlyCertain = probability >= 0.9995 && probabilities.filter(Boolean).length > 1;
  return nearlyCertain ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

/** A number to `least` significant digits, or to a tenth of `scale` if that is finer. */
export function figure(number, least = 4, scale = 0) {
  const power = (value) => Math.floor(Math.log10(Math.abs(value)));
  const digits = scale > 0 ? Math.min(Math.max(least, power(number) - power(scale) + 2), 15) : least;
  if (Math.abs(number) >= 10 ** digits) return String(Math.round(number));
  const rounded = Number(number.toPrecision(digits));
  return rounded && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

/** exp(log), even where a float cannot hold it. */
export function exponential(log) {
  if (Number.isNaN(log)) return "–";
  if (log === -Infinity || Math.abs(log) < 20) return figure(Math.exp(log));
  const power = Math.floor(log / Math.LN10);
  return `${figure(10 ** (log / Math.LN10 - power))}e${power}`;
}

export function signed(number) {
  const size = Number.isFinite(number) ? Math.abs(number).toFixed(2) : "∞";
  return `${number < 0 && size !== "0.00" ? "−" : "+"}${size}`;
}
