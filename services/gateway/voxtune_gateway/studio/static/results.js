// The results on the Try page. They run one after another, and stay until they are removed.

import { all, attempt, element, find, fromTemplate, saveAs, t } from "./page.js";
import { forget, keep, kept } from "./shelf.js";
import { Take } from "./takes.js";

/** @typedef {{made: number, title: string, orders: import("./takes.js").Order[]}} Result */

/** @type {{label: string, work: () => Promise<unknown>}[]} */
const queue = [];

/** A worker keeps one model loaded, so each model does all of its own before the next. @param {(typeof queue)[0]} task */
async function enqueue(task) {
  const place = queue.findLastIndex(({ label }) => label === task.label);
  queue.splice(place < 0 ? queue.length : place + 1, 0, task);
  if (queue.length > 1) return;
  for (; queue.length; queue.shift()) await queue[0].work().catch(reportError);
}

/** @param {Take} take @param {string} title @param {boolean} isNew @param {AbortSignal} signal */
async function sideOf(take, title, isNew, signal) {
  const side = fromTemplate("take");
  const [bar, player] = [find("progress", HTMLProgressElement, side), find("audio", HTMLAudioElement, side)];
  const [again, transcript] = [find("[data-again]", HTMLElement, side), find(".transcript", HTMLElement, side)];
  const isText = take.order.method === "Transcribe";
  find("bdi", HTMLElement, side).textContent = player.ariaLabel = take.order.label;

  const show = async (isRunning = false) => {
    const [last] = take.pieces.slice(-1);
    if (last) bar.value = take.pieces.length / last.pieceCount;
    bar.hidden = !isRunning;
    again.hidden = isRunning || take.isDone;
    transcript.hidden = !isText || !(take.text || take.isDone);
    transcript.textContent = take.text || t("No words were heard.");
    find(".notes", HTMLElement, side).replaceChildren(...take.notices.map((notice) => element("li", notice)));
    for (const button of all("[data-save]", side)) button.hidden = !take.isDone;
    // What has arrived can be heard meanwhile, and a player that is in use is left alone.
    if (take.parts.some(({ pcm }) => pcm) && (player.hidden || !isRunning)) {
      const [at, wasPlaying, earlier] = [player.currentTime, !player.paused, player.src];
      player.hidden = false;
      player.src = URL.createObjectURL(await take.file("wav"));
      player.currentTime = at;
      URL.revokeObjectURL(earlier);
      if (wasPlaying) player.play();
    }
  };
  const run = () => {
    show(true);
    const work = () => attempt(side, null, () => take.run(() => show(true), signal)).then(() => show());
    enqueue({ label: take.order.label, work });
  };

  again.addEventListener("click", run);
  for (const button of all("[data-save]", side)) {
    const format = button.dataset.save ?? "";
    const name = `${title.replace(/\.\w{2,4}$/, "").slice(0, 40)} (${take.order.label}).${format}`;
    button.addEventListener("click", () => attempt(side, button, async () => saveAs(await take.file(format), name)));
  }
  await take.load();
  if (isNew) run();
  else await show();
  return side;
}

/** @param {string} model @param {Result} result @param {boolean} isNew */
async function showResult(model, result, isNew) {
  const [card, controller] = [fromTemplate("result"), new AbortController()];
  const takes = result.orders.map((order) => new Take(order));
  find("h2", HTMLElement, card).textContent = result.title;
  for (const take of takes)
    find(".sides", HTMLElement, card).append(await sideOf(take, result.title, isNew, controller.signal));
  find("[data-remove]", HTMLElement, card).addEventListener("click", async () => {
    if (!confirm(t("Remove this result? It is kept nowhere else."))) return;
    controller.abort();
    card.remove();
    await forget(["results", model, result.made, result.orders[0].id]);
    for (const take of takes) await forget(take.key);
  });
  find("#results", HTMLElement).prepend(card);
}

/** @param {string} model @param {string} title @param {import("./takes.js").Order[]} orders */
export async function addResult(model, title, orders) {
  const result = { made: Date.now(), title, orders };
  await keep(["results", model, result.made, orders[0].id], result);
  await showResult(model, result, true);
}

/** @param {string} model */
export async function showKeptResults(model) {
  for (const result of await kept(["results", model])) await showResult(model, result, false);
}
