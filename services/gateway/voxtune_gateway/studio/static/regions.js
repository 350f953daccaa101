// Brings a page up to date from the server's own rendering of it. Only the regions that have changed are replaced.

import { noteConnection, pause } from "./api.js";
import { all, find } from "./page.js";

const POLL_MILLISECONDS = 1500;

/** Each region as the server last sent it. @type {Map<string, string>} */
const sent = new Map(all("[data-region]").map((region) => [region.dataset.region ?? "", versionOf(region)]));
let latest = Promise.resolve();
let [asked, answered] = [0, 0];

/** @param {HTMLElement} region */
function versionOf(region) {
  return region.dataset.version ?? region.outerHTML;
}

/** @param {string} url */
export async function fetchPage(url) {
  const response = await fetch(url);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // Anything else is a proxy's or a server's error.
  find("#main", HTMLElement, page);
  noteConnection(true);
  return page;
}

/** Ends a form's command with what its controls add that the server never sees, such as a file's name. */
export function showFlags() {
  const quoted = (/** @type {string} */ word) =>
    /^[\w.,:=+/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\"'\"'")}'`;
  for (const form of all("form:has([data-flag])")) {
    const words = Array.from(form.querySelectorAll("input, textarea")).flatMap((control) => {
      const { type, value, checked, files, dataset } = /** @type {HTMLInputElement} */ (control);
      if (dataset.flag === undefined || !value || (["checkbox", "radio"].includes(type) && !checked)) return [];
      return [dataset.flag, type === "checkbox" ? "" : quoted(files?.[0].name ?? value)].filter(Boolean);
    });
    find("[data-flags]", HTMLElement, form).textContent = words.map((word) => ` ${word}`).join("");
  }
}

export function polish() {
  showFlags();
  for (const time of all("time")) {
    const moment = new Date(time.getAttribute("datetime") ?? "");
    time.textContent = moment.toLocaleString(document.documentElement.lang, {
      dateStyle: "medium",
      timeStyle: "short",
    });
  }
  for (const setting of all(".setting")) {
    find("input, select", HTMLElement, setting).ariaInvalid = String(setting.querySelector(".error") !== null);
  }
}

/** @param {HTMLElement} region @param {HTMLElement} fresh */
function replace(region, fresh) {
  const focusable = "a, button, input, summary";
  const focused = all(focusable, region).findIndex((each) => each.matches(":focus"));
  const opened = [region, ...all("details", region)].filter((each) => each.matches("details[open]"));
  const ticked = all(":checked", region).map((each) => each.getAttribute("value"));
  region.replaceWith(fresh);
  for (const { id } of opened) document.getElementById(id)?.setAttribute("open", "");
  for (const box of fresh.querySelectorAll("input")) box.checked ||= ticked.includes(box.value);
  all(focusable, fresh)[focused]?.focus({ preventScroll: true });
}

/** @param {Document} page */
function update(page) {
  const outermost = (/** @type {ParentNode} */ within) =>
    all("[data-region]:not([data-region] *)", within).map((each) => each.dataset.region);
  // It has become another page, such as that of a dataset that is ready.
  if (outermost(page).join() !== outermost(document).join()) return location.reload();
  for (const fresh of all("[data-region]", page)) {
    const name = fresh.dataset.region ?? "";
    const region = document.querySelector(`[data-region="${CSS.escape(name)}"]`);
    const isHeard = region && Array.from(region.querySelectorAll("audio")).some((audio) => !audio.paused);
    if (region instanceof HTMLElement && !isHeard && sent.get(name) !== versionOf(fresh)) {
      sent.set(name, versionOf(fresh));
      if (region !== fresh) replace(region, fresh);
    }
  }
  polish();
}

export function refresh() {
  const number = ++asked;
  latest = fetchPage(location.href).then(
    (page) => {
      if (number !== asked) return;
      // A page that is shown is not given up for a fault that will pass.
      if (page.querySelector("[data-region=failed][data-live]") && !sent.has("failed")) noteConnection(false);
      else {
        answered = number;
        update(page);
      }
    },
    () => noteConnection(false),
  );
  return latest;
}

/** The request's fields that the server has made of a form's settings, once it has seen the last change. */
export async function currentOptions() {
  await latest;
  while (answered < asked) await pause(POLL_MILLISECONDS).then(refresh);
  const { options, refusal } = find("[data-options]", HTMLElement).dataset;
  if (refusal) throw new Error(refusal);
  return JSON.parse(options ?? "{}");
}

/** Asking again and again holds no connection open, and needs nothing of a gateway that has been restarted. */
export async function keepLive() {
  for (;;) {
    await pause(POLL_MILLISECONDS);
    const isWanted = document.querySelector("[data-live]") || answered < asked || !find("#offline", HTMLElement).hidden;
    if (isWanted && !document.hidden) await refresh();
  }
}
