// One run of one model on one input. Its parts are kept as they arrive, so a long text goes on where it stopped.

import { persistently, request, stream } from "./api.js";
import { forget, keep, kept } from "./shelf.js";
import { wav } from "./wav.js";

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {string} label
 * @property {"Narrate" | "Convert" | "Transcribe"} method
 * @property {Record<string, any>} request
 */
/** @typedef {{pcm?: Blob, rate?: number, stereo?: boolean, piece?: any, segment?: any, notice?: string, isLast?: boolean}} Part */

const UNSPACED_LANGUAGES = ["zh", "yue", "ja", "th", "lo", "km", "my"];

/** @param {string} base64 */
function blobOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}

export class Take {
  /** @type {Part[]} */
  parts = [];

  /** @param {Order} order */
  constructor(order) {
    this.order = order;
    this.key = ["parts", order.id];
  }

  async load() {
    this.parts = await kept(this.key);
  }

  get isDone() {
    return Boolean(this.parts.at(-1)?.isLast);
  }

  get pieces() {
    return this.parts.flatMap(({ piece }) => piece ?? []);
  }

  get segments() {
    return this.parts.flatMap(({ segment }) => segment ?? []);
  }

  get notices() {
    return [...new Set(this.parts.flatMap(({ notice }) => notice ?? []))];
  }

  get text() {
    return this.segments
      .map(({ text, language }) => (UNSPACED_LANGUAGES.includes(language) ? "" : " ") + text)
      .join("")
      .trim();
  }

  get sound() {
    const { rate = 0, stereo = false } = this.parts.find(({ pcm }) => pcm) ?? {};
    return { pcm: new Blob(this.parts.flatMap(({ pcm }) => pcm ?? [])), rate, stereo };
  }

  /** @param {() => void} onPart @param {AbortSignal} signal */
  run(onPart, signal) {
    const add = async (/** @type {Part} */ part) => {
      // A piece comes again if its voice has been changed since.
      const earlier = this.parts.findIndex(({ piece }) => piece && piece.number === part.piece?.number && part.piece);
      const place = earlier < 0 ? this.parts.length : earlier;
      await keep([...this.key, place], part);
      this.parts[place] = part;
      onPart();
    };
    return persistently(async () => {
      const { method, request: asked } = this.order;
      let rest = {};
      if (this.pieces.length) {
        rest = { knownDigests: this.pieces.map(({ digest }) => digest) };
      } else {
        await forget(this.key);
        this.parts = [];
      }
      let [chunks, rate] = [/** @type {Blob[]} */ ([]), 0];
      for await (const response of stream(`ModelService/${method}`, { ...asked, ...rest }, signal)) {
        const { notice, audio, piece, pcm, text } = response;
        if (notice) await add({ notice });
        if (text) await add({ segment: response });
        if (pcm) await add({ pcm: blobOf(pcm), rate: response.sampleRate, stereo: response.stereo });
        if (audio) [chunks, rate] = [[...chunks, blobOf(audio.pcm)], audio.sampleRate];
        if (piece && chunks.length) await add({ piece, pcm: new Blob(chunks.splice(0)), rate });
      }
      await add({ isLast: true });
    }, signal);
  }

  /** @param {string} format */
  async file(format) {
    const { pcm, rate, stereo } = this.sound;
    if (format === "txt") return new Blob([`${this.text}\n`]);
    if (format === "wav") return wav(pcm, rate, stereo ? 2 : 1);
    const of = this.pieces.length ? "pieces" : "segments";
    const [url, body] = ["srt", "vtt"].includes(format)
      ? [`/studio/subtitles?format=${format}&of=${of}`, this[of].map((each) => JSON.stringify(each)).join("\n")]
      : [`/studio/sound?format=${format}&rate=${rate}&stereo=${stereo}`, pcm];
    return (await persistently(() => request(url, { method: "POST", body }))).blob();
  }
}
