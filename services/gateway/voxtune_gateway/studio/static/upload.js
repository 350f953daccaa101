// Uploads that skip what the server has, and go on where they were cut.

import { call, Lost, noteConnection, persistently, refusal, request } from "./api.js";
import { find, t } from "./page.js";
import { sha256 } from "./sha256.js";

/** @typedef {{path: string, file: Blob}} Named */
/** @typedef {(text: string, done?: number, total?: number) => void} OnProgress */

// A browser has six connections to a server, and other tabs need some.
const AT_ONCE = 3;
const HASHES_PER_CALL = 5000;

/**
 * Only XMLHttpRequest tells how much of a body has been sent.
 * @param {string} url @param {Blob} body @param {(bytes: number) => void} onSent @param {AbortSignal} [signal]
 */
function put(url, body, onSent, signal) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("PUT", url);
    xhr.upload.onprogress = (event) => onSent(event.loaded);
    xhr.onloadend = () => {
      if (xhr.status === 200) resolve(noteConnection(true));
      else reject(xhr.status ? refusal(xhr.status, xhr.responseText) : new Lost());
    };
    signal?.addEventListener("abort", () => xhr.abort());
    xhr.send(body);
  });
}

/** @param {Blob} file @param {string} hash @param {number} offset @param {(bytes: number) => void} onSent @param {AbortSignal} [signal] */
function send(file, hash, offset, onSent, signal) {
  const url = `/files/uploads/${hash}`;
  let isRepeat = false;
  return persistently(async () => {
    if (isRepeat) {
      // A file that has been moved or changed looks like a lost connection, but cannot be read either.
      await file.slice(0, 1).arrayBuffer();
      const state = await (await request(url, { signal })).json();
      if (state.complete) return;
      offset = state.offset;
    }
    isRepeat = true;
    await put(`${url}?offset=${offset}`, file.slice(offset), (bytes) => onSent(offset + bytes), signal);
  }, signal);
}

/** Returns the files as the API names them. @param {Named[]} files @param {OnProgress} onProgress @param {AbortSignal} [signal] */
export async function upload(files, onProgress = () => {}, signal = undefined) {
  const total = files.reduce((sum, { file }) => sum + file.size, 0);
  const described = [];
  /** @type {Map<string, Blob>} */
  const byHash = new Map();
  let read = 0;
  for (const { path, file } of files) {
    const hash = await sha256(file, (bytes) => {
      signal?.throwIfAborted();
      onProgress(t("Reading {name}", { name: path }), (read += bytes), total);
    });
    described.push({ path, sha256: hash, sizeBytes: file.size });
    byHash.set(hash, file);
  }

  /** @type {Record<string, string>} */
  const offsets = {};
  const hashes = [...byHash.keys()];
  for (let at = 0; at < hashes.length; at += HASHES_PER_CALL) {
    const asked = { sha256: hashes.slice(at, at + HASHES_PER_CALL) };
    Object.assign(offsets, (await call("DatasetService/FindMissingFiles", asked, signal)).offsets);
  }
  const missing = [...byHash].filter(([hash]) => hash in offsets);
  let done = total - missing.reduce((sum, [, file]) => sum + file.size, 0);
  const megabytes = (/** @type {number} */ bytes) => (bytes / 1e6).toFixed(1);
  const work = async () => {
    for (let next; (next = missing.pop()); ) {
      const [hash, file] = next;
      let counted = 0;
      const onSent = (/** @type {number} */ bytes) => {
        [done, counted] = [done + bytes - counted, bytes];
        onProgress(t("Sending {done} of {total} MB", { done: megabytes(done), total: megabytes(total) }), done, total);
      };
      await send(file, hash, Number(offsets[hash]), onSent, signal);
      onSent(file.size);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return described;
}

/**
 * Shows the work's progress in this part of the page, with a button that cancels it.
 * @template T
 * @param {ParentNode} within @param {(onProgress: OnProgress, signal: AbortSignal) => Promise<T>} work
 */
export async function withProgress(within, work) {
  const place = find("[data-transfer]", HTMLElement, within);
  const bar = find("progress", HTMLProgressElement, place);
  const controller = new AbortController();
  if (!place.hidden) throw new Error(t("Wait for the files that are being sent, or cancel them."));
  find("button", HTMLButtonElement, place).onclick = () => controller.abort();
  /** @type {OnProgress} */
  const show = (text, done = 0, total = 0) => {
    find("p", HTMLElement, place).textContent = text;
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
  };
  show("");
  place.hidden = false;
  try {
    return await work(show, controller.signal);
  } finally {
    controller.abort();
    place.hidden = true;
  }
}
