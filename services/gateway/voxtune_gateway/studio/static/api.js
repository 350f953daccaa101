// Calls to the gateway. One that gets no answer is made again, so a restart costs only time.

import { find, t } from "./page.js";

const RETRY_MILLISECONDS = 1000;

/** No answer came, or only a part of one. */
export class Lost extends Error {}

/** @param {boolean} isUp */
export function noteConnection(isUp) {
  find("#offline", HTMLElement).hidden = isUp;
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * @template T
 * @param {() => Promise<T>} work It must be safe to repeat.
 * @param {AbortSignal} [signal]
 */
export async function persistently(work, signal) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof Lost)) throw error;
      noteConnection(false);
      await pause(RETRY_MILLISECONDS);
    }
  }
}

/** @param {unknown} error @returns {never} */
function lost(error) {
  throw error instanceof TypeError ? new Lost(error.message) : error;
}

/** @param {number} status @param {string} body */
export function refusal(status, body) {
  if (status === 401) return new Error(t("You are signed out. Load this page again to sign in."));
  try {
    return errorOf(JSON.parse(body));
  } catch {
    // It is a proxy's page.
    return status >= 502 ? new Lost() : new Error(t("The server answered with the status {status}.", { status }));
  }
}

/** @param {{code: string, message: string}} error */
function errorOf({ code, message }) {
  return code === "aborted" ? new Lost(message) : new Error(message);
}

/** @param {string} url @param {RequestInit} options */
export async function request(url, options = {}) {
  const response = await fetch(url, options).catch(lost);
  noteConnection(true);
  if (!response.ok) throw refusal(response.status, await response.text().catch(lost));
  return response;
}

/** @param {string} method Such as "JobService/GetJob". @param {object | object[]} message @param {AbortSignal} [signal] */
function post(method, message, signal) {
  const lines = Array.isArray(message);
  return request(`/voxtune.v1.${method}`, {
    method: "POST",
    headers: { "Content-Type": lines ? "application/x-ndjson" : "application/json" },
    body: (lines ? message : [message]).map((each) => JSON.stringify(each)).join("\n"),
    signal,
  });
}

/** @param {string} method @param {object | object[]} message @param {AbortSignal} [signal] @returns {Promise<any>} */
export function call(method, message, signal) {
  return persistently(async () => (await post(method, message, signal)).json().catch(lost), signal);
}

/** @param {string} method @param {object} message @param {AbortSignal} signal @returns {AsyncGenerator<any>} */
export async function* stream(method, message, signal) {
  const { body } = await post(method, message, signal);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; (part = await reader?.read().catch(lost)) && !part.done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) {
      const response = JSON.parse(line);
      if (response.error) throw errorOf(response.error);
      yield response;
    }
  }
}

/** Sends one of the Studio's forms. @param {string} url @param {URLSearchParams} fields @returns {Promise<any>} */
export async function act(url, fields) {
  const answer = await persistently(async () =>
    (await request(url, { method: "POST", body: fields })).json().catch(lost),
  );
  if (answer.error) throw new Error(answer.error);
  return answer;
}
