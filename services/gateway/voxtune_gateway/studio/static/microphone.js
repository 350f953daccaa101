// Records without the browser's compression and voice filters, which a model would learn as part of the voice.

import { attempt, find, t } from "./page.js";
import { wav } from "./wav.js";

/** @typedef {{file: Blob, seconds: number, peak: number}} Take */

const SILENT_PEAK = 0.003;

/** Returns the function that stops it. @param {(level: number) => void} onLevel */
async function record(onLevel) {
  if (!navigator.mediaDevices)
    throw new Error(t("A browser offers the microphone only over HTTPS, or on this machine."));
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch(() => {
    throw new Error(t("The microphone cannot be used. Check that there is one, and that this page may use it."));
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("/studio/static/tap.js");
  const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
  /** @type {Int16Array<ArrayBuffer>[]} */
  const blocks = [];
  let [peak, level] = [0, 0];
  tap.port.onmessage = (/** @type {MessageEvent<Float32Array>} */ { data }) => {
    blocks.push(Int16Array.from(data, (sample) => Math.round(32767 * Math.max(-1, Math.min(1, sample)))));
    level = Math.max(0.98 * level, ...data.map(Math.abs));
    peak = Math.max(peak, level);
    onLevel(level);
  };
  context.createMediaStreamSource(stream).connect(tap).connect(context.destination);
  return async () => {
    for (const track of stream.getTracks()) track.stop();
    await context.close();
    onLevel(0);
    if (peak < SILENT_PEAK) throw new Error(t("Nothing was heard. Check which microphone the browser uses."));
    const pcm = new Blob(blocks);
    return { file: wav(pcm, context.sampleRate), seconds: pcm.size / 2 / context.sampleRate, peak };
  };
}

/** Makes a button start and stop recording. @param {HTMLElement} within @param {(take: Take) => Promise<unknown>} onTake */
export function onRecording(within, onTake) {
  const button = find("[data-record]", HTMLButtonElement, within);
  const meter = within.querySelector("meter");
  /** @type {(() => Promise<Take>) | null} */
  let stop = null;
  button.addEventListener("click", () =>
    attempt(within, button, async () => {
      const stopping = stop;
      stop = stopping ? null : await record((level) => meter && (meter.value = level));
      button.classList.toggle("recording", !stopping);
      find("span", HTMLElement, button).textContent = stopping ? t("Record") : t("Stop");
      if (stopping) await onTake(await stopping());
    }),
  );
}
