// One clip on the review page.

import { clock, element, find, fromTemplate, t } from "./page.js";
import * as sound from "./sound.js";

/** @typedef {import("./draft.js").View} View */

export class ClipRow {
  /** Where it plays from and splits, in seconds. @type {number | null} */
  cursor = null;
  /** @type {Promise<Float32Array> | null} */
  #peaks = null;
  #plays = 0;
  #isSeen = false;

  /** @param {string} datasetId @param {View} view */
  constructor(datasetId, view) {
    this.datasetId = datasetId;
    this.view = view;
    this.element = fromTemplate("clip");
    this.element.dataset.clip = view.id;
    this.text = find("textarea", HTMLTextAreaElement, this.element);
    this.canvas = find("canvas", HTMLCanvasElement, this.element);
    new IntersectionObserver(
      (entries) => {
        this.#isSeen ||= entries.some((entry) => entry.isIntersecting);
        this.draw();
      },
      { rootMargin: "300px" },
    ).observe(this.canvas);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** @param {View} view @param {boolean} isEdited */
  show(view, isEdited) {
    const row = this.element;
    const looksOtherwise = view.seconds !== this.view.seconds || view.dropped !== this.view.dropped;
    if (view.seconds !== this.view.seconds) [this.#peaks, this.cursor] = [null, null];
    this.view = view;
    // Setting it anew would move the caret of someone who is typing.
    if (this.text.value !== view.text) this.text.value = view.text;
    row.classList.toggle("dropped", view.dropped);
    find("[data-source]", HTMLElement, row).textContent = view.source;
    find("[data-speaker]", HTMLElement, row).textContent = view.speaker;
    const length = t("{n} s", { n: view.seconds.toFixed(1) });
    find("[data-time]", HTMLElement, row).textContent = view.start ? `${clock(view.start)} · ${length}` : length;
    find(".heard", HTMLElement, row).hidden = !this.heard;
    find(".heard bdi", HTMLElement, row).textContent = this.heard;
    const dropper = find("[data-do=drop]", HTMLElement, row);
    dropper.title = dropper.ariaLabel = view.dropped ? t("Restore") : t("Drop");
    find(".tags", HTMLElement, row).replaceChildren(
      ...(view.dropped ? [element("span", t("dropped"), "tag failed")] : []),
      ...view.flags.map(
        ({ kind, label = kind.replace("CLIP_FLAG_KIND_", "").replaceAll("_", " ").toLowerCase(), reason = "" }) =>
          Object.assign(element("span", label, "tag doubt"), { title: reason }),
      ),
      ...(isEdited ? [element("span", t("edited"), "tag edited")] : []),
    );
    if (looksOtherwise) this.draw();
  }

  get heard() {
    return this.view.flags.find((flag) => flag.heard)?.heard ?? "";
  }

  get peaks() {
    return (this.#peaks ??= sound.samplesOf(this.datasetId, this.view).then(sound.peaksOf));
  }

  get isPlaying() {
    return this.element.matches(".playing");
  }

  /** A sound that cannot be had stays blank here, and playing it says why. @param {number | null} [cursor] */
  draw(cursor) {
    if (this.#isSeen)
      this.peaks.then(
        (peaks) => sound.draw(this.canvas, peaks, cursor ?? this.cursor),
        () => {},
      );
  }

  /** @param {number} seconds */
  moveCursor(seconds) {
    this.cursor = Math.max(0, Math.min(this.view.seconds, seconds));
    this.draw();
  }

  async play(beforeCleaning = false) {
    const number = ++this.#plays;
    const samples = await sound.samplesOf(this.datasetId, this.view, beforeCleaning);
    this.element.classList.add("playing");
    await sound.play(samples, this.cursor ?? 0, (seconds) => this.draw(seconds));
    if (number === this.#plays) this.element.classList.remove("playing");
    this.draw();
  }
}
