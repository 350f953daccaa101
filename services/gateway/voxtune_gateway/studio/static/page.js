// What every script needs of its page.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, kind, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`The page has no ${selector}`);
  return found;
}

/** @param {string} selector @param {ParentNode} within @returns {HTMLElement[]} */
export function all(selector, within = document) {
  return Array.from(within.querySelectorAll(selector)).filter((each) => each instanceof HTMLElement);
}

/** @param {Event} event @param {string} selector */
export function target(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/** @param {string} id */
export function embedded(id) {
  return JSON.parse(find(`#${id}`, HTMLScriptElement).text);
}

/** @param {string} id */
export function fromTemplate(id) {
  return find("*", HTMLElement, document.importNode(find(`#${id}`, HTMLTemplateElement).content, true));
}

/** @param {string} tag @param {string} text */
export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @type {Record<string, string>} */
const words = embedded("words");

/** The phrase in the page's language. @param {string} english @param {Record<string, string | number>} values */
export function t(english, values = {}) {
  return (words[english] ?? english).replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}

/** Shows an error in this part of the page, or takes it away. @param {ParentNode} within @param {unknown} error */
export function showFailure(within, error = "") {
  const place = find(".failure", HTMLElement, within);
  const isCancelled = error instanceof DOMException && error.name === "AbortError";
  place.textContent = isCancelled ? "" : error instanceof Error ? error.message : String(error);
  place.hidden = !place.textContent;
}

/**
 * Does the work with its button busy, and shows its failure.
 * @param {ParentNode} within @param {HTMLElement | null} button @param {() => Promise<unknown>} work
 */
export async function attempt(within, button, work) {
  if (button?.ariaBusy === "true") return;
  showFailure(within);
  if (button) button.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    showFailure(within, error);
  } finally {
    if (button) button.ariaBusy = null;
  }
}

/** randomUUID is not offered on a page without TLS. */
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join("");
}

/** @param {Blob} content @param {string} name */
export function saveAs(content, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {number} seconds */
export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}
