import { call } from "./api.js";

const FILES_PER_MESSAGE = 2000;

/**
 * Returns the address of its page.
 * @param {{files: object[], [field: string]: unknown}} request @param {string} goal @param {AbortSignal} signal
 */
export async function createDataset({ files, ...first }, goal, signal) {
  /** @type {object[]} */
  const messages = [{ ...first, labels: { use: goal } }];
  for (let at = 0; at < files.length; at += FILES_PER_MESSAGE) {
    messages.push({ files: files.slice(at, at + FILES_PER_MESSAGE) });
  }
  return `/recordings/${(await call("DatasetService/CreateDataset", messages, signal)).id}`;
}
