// Takes the files and folders that are dropped on the page, or chosen in its drop zone.

import { attempt, find, randomId, t } from "./page.js";
import { forget, keep, kept } from "./shelf.js";
import { upload, withProgress } from "./upload.js";

/** @typedef {import("./upload.js").Named} Named */

/** @param {FileSystemEntry} entry @returns {Promise<Named[]>} */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  // It gives a hundred at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const each of some) found.push(await filesIn(each));
  }
  return found.flat();
}

/** Without hidden files, and without a folder that holds them all, which then gives the name. @param {Named[]} found */
function tidied(found) {
  const files = found.filter(({ path }) => !/(^|\/)(\.|__MACOSX\/)/.test(path));
  if (!files.length) throw new Error(t("There are no files in that."));
  const [first] = files[0].path.split("/");
  const isFolder = files.every(({ path }) => path.startsWith(`${first}/`));
  return {
    name: Array.from(isFolder ? first : first.replace(/\.[^.]*$/, ""))
      .slice(0, 200)
      .join(""),
    files: files.map(({ path, file }) => ({ path: isFolder ? path.slice(first.length + 1) : path, file })),
  };
}

/** @param {HTMLElement} within @param {(dropped: {name: string, files: Named[]}) => Promise<unknown>} take */
export function onFiles(within, take) {
  const give = (/** @type {Promise<Named[]>} */ found) => attempt(within, null, async () => take(tidied(await found)));
  for (const input of find("[data-drop]", HTMLElement, within).querySelectorAll("input")) {
    const takeChosen = () => {
      if (!input.files?.length) return;
      give(Promise.resolve(Array.from(input.files, (file) => ({ path: file.webkitRelativePath || file.name, file }))));
      input.value = "";
    };
    input.addEventListener("change", takeChosen);
    // They may have been chosen before this script came.
    takeChosen();
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type !== "drop") return;
      const found = Array.from(event.dataTransfer.items, async (item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        return entry ? filesIn(entry) : file ? [{ path: file.name, file }] : [];
      });
      give(Promise.all(found).then((each) => each.flat()));
    });
  }
}

/**
 * Uploads what is dropped, and then has `make` make something of it and say where that is. After a reload it goes on.
 * @param {HTMLElement} within
 * @param {(request: {name: string, requestId: string, files: object[]}, signal: AbortSignal) => Promise<string>} make
 */
export async function uploadDropped(within, make) {
  const key = ["dropped", location.pathname, within.dataset.goal ?? ""];
  let isLeaving = false;
  addEventListener("pagehide", () => (isLeaving = true));
  const finish = (/** @type {{name: string, requestId: string, files: Named[]}} */ dropped) =>
    withProgress(within, async (onProgress, signal) => {
      try {
        // Without room to note them, they are sent all the same.
        await keep(key, dropped).catch(() => {});
        const files = await upload(dropped.files, onProgress, signal);
        onProgress(t("Looking at the files"));
        const next = await make({ ...dropped, files }, signal);
        await forget(key);
        location.assign(next);
      } catch (error) {
        if (!isLeaving) await forget(key);
        throw error;
      }
    });
  onFiles(within, (dropped) => finish({ ...dropped, requestId: randomId() }));
  for (const dropped of await kept(key)) attempt(within, null, () => finish(dropped));
}
