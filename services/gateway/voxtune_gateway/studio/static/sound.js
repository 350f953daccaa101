// A clip's sound: fetching it, drawing it, and playing it.

import { persistently, request } from "./api.js";

/** @typedef {import("./draft.js").View} View */

const RATE = 48_000;
const FILES_KEPT = 12;
const PEAKS_PER_SECOND = 100;
const BAR_PIXELS = 3;

/** @type {Map<string, Promise<AudioBuffer>>} */
const decoded = new Map();

/** @param {string} url */
function decode(url) {
  const fetched = () => persistently(async () => (await request(url)).arrayBuffer());
  const sound = decoded.get(url) ?? fetched().then((file) => new OfflineAudioContext(1, 1, RATE).decodeAudioData(file));
  decoded.delete(url);
  decoded.set(url, sound);
  sound.catch(() => decoded.delete(url));
  for (const old of [...decoded.keys()].slice(0, -FILES_KEPT)) decoded.delete(old);
  return sound;
}

/** @param {string} datasetId @param {View} view */
export async function samplesOf(datasetId, view, beforeCleaning = false) {
  const samples = new Float32Array(Math.ceil(view.seconds * RATE));
  for (const part of view.parts) {
    const url = `/files/datasets/${datasetId}/clips/${part.id}${beforeCleaning ? "/before-cleaning" : ""}`;
    const at = Math.round((part.start - view.start) * RATE);
    const heard = (await decode(url)).getChannelData(0).subarray(Math.max(0, -at), Math.max(0, samples.length - at));
    if (heard.length) samples.set(heard, Math.max(0, at));
  }
  for (const gap of view.gaps ?? []) samples.fill(0, ...gap.map((at) => Math.max(0, (at - view.start) * RATE)));
  return samples;
}

/** @param {Float32Array} samples */
export function peaksOf(samples) {
  const peaks = new Float32Array(Math.ceil((samples.length / RATE) * PEAKS_PER_SECOND));
  for (let at = 0; at < samples.length; at++) {
    const frame = Math.floor((at / RATE) * PEAKS_PER_SECOND);
    peaks[frame] = Math.max(peaks[frame], Math.abs(samples[at]));
  }
  return peaks;
}

/** The middle of the longest quiet stretch that is not at an edge, in seconds. @param {Float32Array} peaks */
export function longestPause(peaks) {
  const quiet = 0.06 * peaks.reduce((a, b) => Math.max(a, b), 0);
  let [best, longest, began] = [peaks.length / 2, 0, -1];
  peaks.forEach((peak, frame) => {
    if (peak <= quiet) return;
    if (began >= 0 && frame - began > longest + 1) [best, longest] = [(began + frame) / 2, frame - began - 1];
    began = frame;
  });
  return best / PEAKS_PER_SECOND;
}

/** @param {HTMLCanvasElement} canvas @param {Float32Array} peaks @param {number | null} cursor In seconds. */
export function draw(canvas, peaks, cursor) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const [pen, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
  if (!pen) return;
  const highest = (/** @type {Float32Array} */ some) => some.reduce((a, b) => Math.max(a, b), 0);
  const [top, perPixel] = [Math.max(0.05, highest(peaks)), peaks.length / width];
  const cursorAt = ((cursor ?? 0) * PEAKS_PER_SECOND) / perPixel;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.fillStyle = style.color;
  for (let x = 0; x < width; x += BAR_PIXELS) {
    const size = Math.max(
      1,
      (height * highest(peaks.subarray(x * perPixel, Math.ceil((x + BAR_PIXELS) * perPixel)))) / top,
    );
    pen.globalAlpha = x < cursorAt ? 1 : 0.7;
    pen.fillRect(x, (height - size) / 2, BAR_PIXELS - 1, size);
  }
  if (cursor === null) return;
  Object.assign(pen, { globalAlpha: 1, fillStyle: style.caretColor });
  pen.fillRect(cursorAt - 0.75, 0, 1.5, height);
}

/** @type {AudioContext | undefined} */
let output;
/** @type {AudioBufferSourceNode | undefined} */
let playing;

export function stop() {
  playing?.stop();
  playing = undefined;
}

/** Until it has ended or was stopped. @param {Float32Array<ArrayBuffer>} samples @param {number} from @param {(seconds: number) => void} onTime */
export async function play(samples, from, onTime) {
  stop();
  const context = (output ??= new AudioContext());
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
  buffer.copyToChannel(samples, 0);
  const own = (playing = new AudioBufferSourceNode(context, { buffer }));
  const began = context.currentTime - from;
  own.connect(context.destination);
  own.start(0, from);
  while (playing === own && context.currentTime - began < buffer.duration) {
    onTime(context.currentTime - began);
    await new Promise(requestAnimationFrame);
  }
}
