// The review page: its rows, its keys, and saving.

import { call } from "./api.js";
import * as changes from "./changes.js";
import { ClipRow } from "./clip_row.js";
import { Draft } from "./draft.js";
import { all, attempt, embedded, find, saveAs, t, target } from "./page.js";
import { sha256 } from "./sha256.js";
import * as sound from "./sound.js";

/** @typedef {import("./draft.js").View} View */

const CURSOR_SECONDS = 0.1;
const NEIGHBOURS = 50;

const page = find("#review", HTMLElement);
const list = find(".clips", HTMLElement);
const leaveOut = find("[data-do=leave-out]", HTMLElement);
const datasetId = page.dataset.dataset ?? "";
const draft = new Draft(datasetId);
/** @type {View[]} */
const saved = embedded("clips").map(changes.viewOf);
/** @type {Map<string, ClipRow>} */
let rows = new Map();

/** The clips as they are now, each followed by what was split off it. @param {View[]} views @returns {View[]} */
function current(views, edited = draft.views) {
  return views.flatMap((view) => {
    const now = edited.get(view.id) ?? view;
    return [
      ...(now.isMerged ? [] : [now]),
      ...current(
        now.followers.flatMap((id) => edited.get(id) ?? []),
        edited,
      ),
    ];
  });
}

function show() {
  const [edited, count, earlier] = [draft.views, draft.changes.length, rows];
  rows = new Map();
  for (const view of current(saved, edited)) {
    const row = earlier.get(view.id) ?? new ClipRow(datasetId, view);
    row.show(view, edited.has(view.id));
    rows.set(view.id, row);
  }
  for (const [id, row] of earlier) if (!rows.has(id)) row.element.remove();
  // A row that is moved loses the focus, so only new ones are placed.
  for (const [place, { element }] of [...rows.values()].entries()) {
    if (!element.isConnected) list.insertBefore(element, list.children[place]);
  }
  find("[data-tally]", HTMLElement).textContent = count ? t("Unsaved edits: {n}", { n: count }) : t("No unsaved edits");
  for (const button of all("[data-needs-edits]")) button.toggleAttribute("disabled", !count);
  leaveOut.hidden = true;
}

/** @param {import("./draft.js").Change} change */
function apply(change) {
  try {
    draft.add(change);
  } catch {
    throw new Error(t("The browser has no room for more edits. Save these first."));
  } finally {
    show();
  }
}

/** The next kept clip of its recording, which may be on another page. @param {View} view */
async function following(view) {
  const filter = { afterClipId: view.parts[0].id, withDropped: true };
  const { clips = [] } = await call("DatasetService/ListClips", { datasetId, pageSize: NEIGHBOURS, filter });
  const own = [...draft.views.values()].filter(
    ({ parts, isMerged }) => !isMerged && parts.some(({ id }) => view.parts.some((part) => part.id === id)),
  );
  const later = [...own, ...current(clips.map(changes.viewOf))].filter(({ start }) => start > view.start);
  return later.filter(({ dropped }) => view.dropped || !dropped).sort((a, b) => a.start - b.start)[0];
}

/** @param {ClipRow} row @param {number} by */
function neighbour(row, by) {
  const shown = [...rows.values()];
  return shown[shown.indexOf(row) + by];
}

async function save() {
  const { edits } = draft;
  if (!edits.length) return;
  // The same edits make one dataset, however often and from whichever tab they are saved.
  const requestId = await sha256(new Blob([JSON.stringify([datasetId, edits])]), () => {});
  page.inert = true;
  try {
    const { id } = await call("DatasetService/EditDataset", { datasetId, requestId, edits });
    draft.savedAs = id;
    if (JSON.stringify(draft.edits) !== JSON.stringify(edits)) {
      throw new Error(t("Another tab has made more edits meanwhile. Save again to include them."));
    }
    draft.changes = [];
    // Corrected clips change their places, so a later page would pass over some that are still doubtful.
    const query = new URLSearchParams(location.search);
    if (query.get("order") !== "recorded" || query.get("show") || query.get("search")) query.delete("page");
    location.replace(`/recordings/${id}/review?${query}`);
  } catch (error) {
    leaveOut.dataset.number = /^Edit (\d+):/.exec(error instanceof Error ? error.message : "")?.[1] ?? "";
    leaveOut.hidden = !leaveOut.dataset.number;
    page.inert = false;
    throw error;
  }
}

/** @param {string} relation */
function turnPage(relation) {
  all(`a[rel=${relation}]`)[0]?.click();
}

/** @type {Record<string, () => unknown>} */
const PAGE_ACTIONS = {
  save,
  undo() {
    const undone = draft.undo();
    show();
    rows.get(undone?.views[0].id ?? "")?.element.focus();
  },
  discard() {
    draft.changes = [];
    show();
  },
  "leave-out"() {
    draft.leaveOut(Number(leaveOut.dataset.number));
    show();
  },
  download: () => saveAs(new Blob([JSON.stringify({ edits: draft.edits }, null, 1)]), "edits.json"),
  search: () => find("[type=search]", HTMLElement).focus(),
  keys: () => find("#keys", HTMLDialogElement).showModal(),
  nextPage: () => turnPage("next"),
  previousPage: () => turnPage("prev"),
};

/** @type {Record<string, (row: ClipRow) => unknown>} */
const CLIP_ACTIONS = {
  play: (row) => (row.isPlaying ? sound.stop() : row.play()),
  before: (row) => "hasParent" in page.dataset && row.play(true),
  drop: (row) => apply(changes.toggle(row.view)),
  accept(row) {
    if (row.heard) apply(changes.retext(row.view, row.heard));
    row.element.focus();
  },
  async split(row) {
    const at = row.cursor ?? sound.longestPause(await row.peaks);
    apply(changes.split(row.view, at));
  },
  async merge(row) {
    const next = await following(row.view);
    apply(changes.merge(row.view, next));
  },
  edit(row) {
    row.text.focus();
    row.text.setSelectionRange(row.text.value.length, row.text.value.length);
  },
  leave: (row) => row.element.focus(),
  editNext(row) {
    const next = neighbour(row, 1);
    if (!next) return row.element.focus();
    CLIP_ACTIONS.edit(next);
    return next.play();
  },
  up: (row) => neighbour(row, -1)?.element.focus(),
  down: (row) => neighbour(row, 1)?.element.focus(),
  left: (row) => row.moveCursor((row.cursor ?? row.view.seconds / 2) - CURSOR_SECONDS),
  right: (row) => row.moveCursor((row.cursor ?? row.view.seconds / 2) + CURSOR_SECONDS),
};

/** @type {Record<string, string>} */
const KEYS = {
  ...{ arrowup: "up", k: "up", arrowdown: "down", j: "down", arrowleft: "left", arrowright: "right", " ": "play" },
  ...{ b: "before", enter: "edit", a: "accept", d: "drop", delete: "drop", s: "split", m: "merge", u: "undo" },
  ...{ "/": "search", "?": "keys", n: "nextPage", p: "previousPage" },
};

/** @param {KeyboardEvent} event */
function actionFor(event) {
  const [key, isTyping] = [event.key.toLowerCase(), target(event, "input, select, textarea")];
  // An input method's Enter picks a word.
  if (event.isComposing || event.altKey || document.querySelector("dialog[open]")) return "";
  if (event.ctrlKey || event.metaKey) return key === "s" ? "save" : key === "z" && !isTyping ? "undo" : "";
  if (target(event, ".clip textarea"))
    return { escape: "leave", enter: event.shiftKey ? "play" : "editNext" }[key] ?? "";
  return isTyping || (target(event, "a, button") && [" ", "enter"].includes(key)) ? "" : (KEYS[key] ?? "");
}

/** @param {Event} event */
function rowOf(event) {
  return rows.get(target(event, ".clip")?.dataset.clip ?? "");
}

/** @param {string} action @param {ClipRow | undefined} row */
function run(action, row) {
  if (page.inert) return;
  const busy = action === "save" ? find("[data-do=save]", HTMLElement) : null;
  attempt(page, busy, async () => {
    if (action in PAGE_ACTIONS) await PAGE_ACTIONS[action]();
    else if (row) await CLIP_ACTIONS[action](row);
    else all(".clip")[0]?.focus();
  });
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  run(action, rowOf(event));
});

page.addEventListener("click", (event) => {
  const [action, row] = [target(event, "[data-do]")?.dataset.do, rowOf(event)];
  if (action) run(action, row);
  else if (row && event.target === row.canvas)
    row.moveCursor((event.offsetX / row.canvas.clientWidth) * row.view.seconds);
});

list.addEventListener("input", (event) => {
  const row = rowOf(event);
  if (row) attempt(page, null, async () => apply(changes.retext(row.view, row.text.value)));
});

addEventListener("storage", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const row of rows.values()) row.draw();
});
show();
all(".clip")[0]?.focus({ preventScroll: true });
