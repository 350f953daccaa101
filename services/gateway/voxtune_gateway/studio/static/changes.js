// The changes that can be made to a clip. Each refuses at once what the server would refuse on saving.

import { randomId, t } from "./page.js";

/** @typedef {import("./draft.js").View} View */
/** @typedef {import("./draft.js").Change} Change */

const ABOUT_TEXT = ["CLIP_FLAG_KIND_WRONG_TEXT", "CLIP_FLAG_KIND_NOT_IN_TEXT"];
const ADVICE = ["CLIP_FLAG_KIND_LOW_QUALITY", "CLIP_FLAG_KIND_MUSIC"];
const UNSPACED = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;
const SHORTEST_SECONDS = 0.11;
export const LONGEST_GAP_SECONDS = 2;

/** @param {any} clip As the API sends it. @returns {View} */
export function viewOf({
  id,
  text = "",
  dropped = false,
  source,
  speaker = "",
  startSeconds: start = 0,
  seconds,
  flags = [],
}) {
  return { id, text, dropped, source, speaker, start, seconds, flags, parts: [{ id, start, seconds }], followers: [] };
}

/** @param {View} view */
function withoutTextFlags(view) {
  return view.flags.filter(({ kind }) => !ABOUT_TEXT.includes(kind));
}

/** A clip that was dropped only for its text comes back. @param {View} view @param {string} text @returns {Change} */
export function retext(view, text) {
  const flags = withoutTextFlags(view);
  const isMended = flags.length < view.flags.length && flags.every(({ kind }) => ADVICE.includes(kind));
  return { edits: [{ clipId: view.id, text }], views: [{ ...view, text, flags, dropped: view.dropped && !isMended }] };
}

/** @param {View} view @returns {Change} */
export function toggle(view) {
  const flags = view.dropped ? view.flags.filter(({ kind }) => ADVICE.includes(kind)) : view.flags;
  return { edits: [{ clipId: view.id, dropped: !view.dropped }], views: [{ ...view, flags, dropped: !view.dropped }] };
}

/** The text is cut before the word that is likely to be spoken there, by choice after a mark. @param {string} text @param {number} share */
function cutText(text, share) {
  const words = Array.from(new Intl.Segmenter(undefined, { granularity: "word" }).segment(text));
  const starts = words.filter((word) => word.isWordLike && word.index).map((word) => word.index);
  const cost = (/** @type {number} */ at) =>
    Math.abs(at / text.length - share) - 0.12 * Number(/\p{P}\s*$/u.test(text.slice(0, at)));
  const [at = text.length] = starts.sort((a, b) => cost(a) - cost(b));
  return [text.slice(0, at).trim(), text.slice(at).trim()];
}

/** @param {View} view @param {number} at Seconds from its start. @returns {Change} */
export function split(view, at) {
  if (Math.min(at, view.seconds - at) < SHORTEST_SECONDS)
    throw new Error(t("That is too near the clip's edge to split it."));
  const [firstText, secondText] = cutText(view.text.trim(), at / view.seconds);
  const [second, flags] = [`part-${randomId()}`, withoutTextFlags(view)];
  return {
    edits: [{ clipId: view.id, split: { atSeconds: at, firstText, secondText } }],
    views: [
      { ...view, flags, text: firstText, seconds: at, followers: [second, ...view.followers] },
      {
        ...view,
        flags,
        id: second,
        text: secondText,
        start: view.start + at,
        seconds: view.seconds - at,
        followers: [],
      },
    ],
    second,
  };
}

/** @param {View} view @param {View | undefined} next @returns {Change} */
export function merge(view, next) {
  if (!next || next.start - view.start - view.seconds > LONGEST_GAP_SECONDS) {
    throw new Error(t("No clip follows within {n} seconds in the same recording.", { n: LONGEST_GAP_SECONDS }));
  }
  const [first, second] = [view.text.trim(), next.text.trim()];
  if (!first !== !second) throw new Error(t("Only one of the two clips has text. Give the other its text first."));
  /** @type {View} */
  const whole = {
    ...view,
    text: [first, second].join(UNSPACED.test(second) ? "" : " ").trim(),
    seconds: Math.max(view.seconds, next.start + next.seconds - view.start),
    parts: [...view.parts, ...next.parts],
    gaps: [...(view.gaps ?? []), ...(next.gaps ?? []), [view.start + view.seconds, next.start]],
    flags: [...view.flags, ...next.flags.filter((flag) => view.flags.every(({ kind }) => kind !== flag.kind))],
    dropped: view.dropped && next.dropped,
  };
  return { edits: [{ clipId: view.id, merge: { clipId: next.id } }], views: [whole, { ...next, isMerged: true }] };
}
