// What every page does: forms, dialogs, copying commands, and staying up to date.

import { act, pause } from "./api.js";
import { Draft } from "./draft.js";
import { all, attempt, element, find, randomId, t, target } from "./page.js";
import { fetchPage, keepLive, polish, refresh, showFlags } from "./regions.js";
import { upload } from "./upload.js";

const asOpened = new URLSearchParams(location.search);
const YEAR_SECONDS = 365 * 24 * 3600;

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  return new URLSearchParams(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
}

/** @param {HTMLFormElement} form */
async function submit(form) {
  const fields = fieldsOf(form);
  // A request that is sent again then makes nothing twice.
  fields.set("request_id", randomId());
  for (const input of form.querySelectorAll("input")) {
    const file = input.files?.[0];
    if (file && input.dataset.upload)
      fields.set(input.dataset.upload, (await upload([{ path: "file", file }]))[0].sha256);
  }
  const { location: next } = await act(form.getAttribute("action") ?? "", fields);
  if (next) location.assign(next);
  else location.reload();
}

/** Puts a form's values in the address, so that a reload, a link or the back button finds them. @param {HTMLFormElement} form */
function remember(form) {
  const url = new URL(location.href);
  const fields = fieldsOf(form);
  for (const control of all("[name]", form)) {
    const name = control.getAttribute("name") ?? "";
    const value = fields.get(name);
    // An empty value stands in the address only where the server would otherwise fill one in.
    const wasFilled = control.matches("[data-keep-empty], :has([selected]), [value]:not([value=''], [type=checkbox])");
    if (value || wasFilled || (value === "" && asOpened.has(name))) url.searchParams.set(name, value ?? "");
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
  return refresh();
}

/** @param {Element} control */
function isChanged(control) {
  if (control instanceof HTMLSelectElement) {
    return control.value !== (control.querySelector("[selected]") ?? control.options[0])?.getAttribute("value");
  }
  if (!(control instanceof HTMLInputElement)) return false;
  return control.type === "checkbox"
    ? control.checked !== control.defaultChecked
    : control.value !== control.defaultValue;
}

/** @param {HTMLElement} button */
async function copy(button) {
  const code = find("code", HTMLElement, button.parentElement ?? document);
  getSelection()?.selectAllChildren(code);
  // Without TLS there is no clipboard, and the command stays selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent ?? "");
  button.textContent = t("Copied");
  await pause(1500);
  button.textContent = t("Copy");
}

/** @param {HTMLElement} place */
async function load(place) {
  const page = await fetchPage(place.dataset.load ?? "").catch(() => null);
  const failure = page?.querySelector("[data-error]")?.textContent ?? t("This could not be loaded.");
  place.replaceChildren(page?.querySelector("[data-part]") ?? element("p", failure, "banner bad"));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form instanceof HTMLFormElement && form.method === "post") {
    event.preventDefault();
    attempt(form, event.submitter, () => submit(form));
  }
});

document.addEventListener("input", (event) => {
  showFlags();
  const form = target(event, "form[data-refresh]");
  if (form instanceof HTMLFormElement && target(event, "[name]")) remember(form);
});

document.addEventListener("change", (event) => {
  const choice = event.target;
  if (!(choice instanceof HTMLSelectElement)) return;
  if (choice.dataset.cookie) {
    document.cookie = `${choice.dataset.cookie}=${choice.value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
    location.reload();
  } else if (choice.form?.matches(".filters")) choice.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  const opener = target(event, "[data-open]");
  const copier = target(event, "[data-copy]");
  if (opener) find(`#${opener.dataset.open}`, HTMLDialogElement).showModal();
  if (copier) copy(copier);
  target(event, "[data-close]")?.closest("dialog")?.close();
});

// Two sounds are compared one after the other.
document.addEventListener(
  "play",
  (event) => {
    for (const audio of document.querySelectorAll("audio")) if (audio !== event.target) audio.pause();
  },
  true,
);

// The back button may bring a page back as it was left.
addEventListener("pageshow", (event) => event.persisted && location.reload());

function showDrafts() {
  for (const place of all("[data-draft]")) {
    const draft = new Draft(place.dataset.draft ?? "");
    for (const notice of all("[data-unsaved]", place)) notice.hidden = !draft.changes.length;
    find("[data-newer]", HTMLElement, place).hidden = !draft.savedAs;
    find("[data-newer] a", HTMLAnchorElement, place).href = location.pathname.replace(/ds-\w+/, draft.savedAs);
  }
}

// Enter in a setting asks for it to be checked, and starts nothing.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && target(event, "form[data-refresh] input:not([type=file])")) event.preventDefault();
});

addEventListener("storage", showDrafts);
showDrafts();
all("[data-load]").forEach(load);
polish();
// On a slow link, a form can be used before this script has come.
for (const form of document.forms) {
  if (form.matches("[data-refresh]") && all("[name]:not([type=radio])", form).some(isChanged)) remember(form);
}
keepLive();
