// Makes elements and words. A trace's text only ever becomes a text node.

/** @import { Label } from "./types" */
/** @typedef {Node | string | null | false} Child */

/** Characters that would be invisible, or would reorder their neighbours. */
const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export const printable = (text) => text.replace(UNSAFE, (found) => `\\u{${found.charCodeAt(0).toString(16)}}`);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Child[]} children */
export const nodes = (children) =>
  children.filter((child) => child !== null && child !== false).map((child) => (typeof child === "string" ? printable(child) : child));

/** @param {string} kind A tag, and its classes after dots. @param {Child[]} children */
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...nodes(children));
  return made;
}

/** @param {HTMLElement} target @param {() => unknown} action */
export function linked(target, action) {
  target.classList.add("link");
  target.tabIndex = 0;
  target.onclick = action;
  target.onkeydown = (event) => void (event.key === "Enter" && action());
  return target;
}

/**
 * @template T
 * @param {string[]} headings One that starts with `>` is of a column of numbers.
 * @param {T[]} rows
 * @param {(row: T) => Child[]} cells
 * @param {(row: T) => unknown} [action]
 */
export function table(headings, rows, cells, action) {
  /** @param {string} tag @param {Child[]} children */
  const line = (tag, children) =>
    element("tr", ...children.map((child, at) => element(headings[at].startsWith(">") ? `${tag}.number` : tag, child)));
  const lines = rows.map((row) => (action ? linked(line("td", cells(row)), () => action(row)) : line("td", cells(row))));
  const made = element("table", element("thead", line("th", headings.map((heading) => heading.replace(">", "")))), element("tbody"));
  lines.forEach((row) => made.lastChild?.appendChild(row));
  return made;
}

/** @param {[string, string | null | undefined | false][]} pairs Those with no value are left out. */
export const facts = (pairs) =>
  element("table.facts", ...pairs.map(([name, value]) => typeof value === "string" && element("tr", element("th", name), element("td", value))));

/** @param {number} number */
export const digits = (number) => number.toLocaleString("en-US");

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @param {number | null} nanoseconds
 * @param {number} [step] The least difference that must show. By default it has four digits or so.
 * @param {number} [scale] The time that chooses the unit.
 */
export function time(nanoseconds, step, scale = nanoseconds ?? 0) {
  if (nanoseconds === null) return "–";
  const power = Math.min(3, Math.max(0, Math.floor(Math.log10(Math.max(scale, 1)) / 3)));
  const least = Math.max(1, step ?? 10 ** (Math.floor(Math.log10(Math.max(scale, 1))) - 3));
  const places = Math.max(0, 3 * power - Math.floor(Math.log10(least) + 1e-9));
  return `${(nanoseconds / 1000 ** power).toFixed(places)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {Label} label */
export const place = (label) => (label.file === null ? "" : `${label.file.split("/").at(-1)}:${label.line}`);
