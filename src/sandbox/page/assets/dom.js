// Building and updating elements. Strings become text nodes, so a card's text is never read as markup.

/** @import { Badge } from "./api.js" */
/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return children.filter((child) => child !== null && child !== false);
}

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`The page has no ${selector}`);
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Redraws `element` only if `data` changed, so that an update leaves selections and open sections alone.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child[]} draw
 */
export function show(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  element.replaceChildren(...present(draw()));
}

/**
 * Gives `parent` exactly these children, without touching those already in place.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** @param {Badge} badge */
export function pill({ tone, text }) {
  return el("span", { className: `pill ${tone}` }, text);
}

/** @param {string} html Markdown as the server rendered it. */
export function prose(html) {
  return el("div", { className: "prose", innerHTML: html });
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export function announce(text) {
  find("#spoken", HTMLElement).textContent = text;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

let toastTimer = 0;

/** @param {unknown} error */
export function complain(error) {
  const toast = find("#toast", HTMLElement);
  toast.textContent = messageOf(error);
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    toast.hidden = true;
  }, 8000);
}

/**
 * A button that is off while its work goes on, and shows the reason if the work fails.
 * @param {string} label
 * @param {() => Promise<void>} work
 * @param {string} [className]
 */
export function button(label, work, className = "") {
  const element = el("button", { type: "button", className }, label);
  element.onclick = async () => {
    element.disabled = true;
    await work().catch(complain);
    element.disabled = false;
  };
  return element;
}
