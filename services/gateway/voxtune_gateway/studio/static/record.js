// Prompted sentences, one take each.

import { persistently, stream } from "./api.js";
import { createDataset } from "./datasets.js";
import { onRecording } from "./microphone.js";
import { all, attempt, clock, embedded, find, randomId, t } from "./page.js";
import { forget, keep, kept } from "./shelf.js";
import { upload, withProgress } from "./upload.js";

const CLIPPED_PEAK = 0.99;

const page = find("#recorder", HTMLElement);
const { language = "", goal = "" } = page.dataset;
const finish = find("[data-finish]", HTMLButtonElement);
const player = find("audio", HTMLAudioElement, page);
const key = ["takes", language];
/** @type {string[]} */
const prompts = embedded("prompts");
/** @type {(import("./microphone.js").Take & {text: string})[]} */
let takes = await kept(key);
let place = Math.max(
  0,
  prompts.findIndex((prompt) => !takes.map(({ text }) => text).includes(prompt)),
);

function show() {
  const own = takes.find(({ text }) => text === prompts[place]);
  const seconds = takes.reduce((sum, take) => sum + take.seconds, 0);
  find("[data-place]", HTMLElement).textContent = t("Sentence {n} of {total}", { n: place + 1, total: prompts.length });
  find("[data-sentence]", HTMLElement).textContent = prompts[place];
  find("[data-tally]", HTMLElement).textContent = t("{n} recorded, {time} in all", {
    n: takes.length,
    time: clock(seconds),
  });
  finish.disabled = !takes.length;
  player.hidden = !own;
  URL.revokeObjectURL(player.src);
  if (own) player.src = URL.createObjectURL(own.file);
}

onRecording(page, async (take) => {
  await keep([...key, prompts[place]], { ...take, text: prompts[place] });
  takes = await kept(key);
  if (take.peak < CLIPPED_PEAK) place = Math.min(place + 1, prompts.length - 1);
  show();
  if (take.peak >= CLIPPED_PEAK) throw new Error(t("That was too loud. Move back a little, and record it again."));
});

for (const button of all("[data-step]")) {
  button.addEventListener("click", () => {
    if (page.querySelector(".recording")) return;
    place = (place + Number(button.dataset.step) + prompts.length) % prompts.length;
    show();
  });
}

finish.addEventListener("click", () =>
  attempt(page, finish, () =>
    withProgress(page, async (onProgress, signal) => {
      const named = (await kept(key)).flatMap(({ file, text }, index) => [
        { path: `${index + 1}.wav`, file },
        { path: `${index + 1}.txt`, file: new Blob([text]) },
      ]);
      const files = await upload(named, onProgress, signal);
      const request = { name: t("My voice"), requestId: randomId(), options: { language }, files };
      const next = await createDataset(request, goal, signal);
      const id = next.slice(next.lastIndexOf("/") + 1);
      await persistently(async () => {
        for await (const { state } of stream("DatasetService/WatchDataset", { id }, signal)) {
          if (state === "DATASET_STATE_READY") await forget(key);
        }
      }, signal);
      location.assign(next);
    }),
  ),
);

show();
