// The Try page's form: it turns a text, files or the microphone into calls, for the model and perhaps its base.

import { act } from "./api.js";
import { onFiles } from "./dropping.js";
import { onRecording } from "./microphone.js";
import { attempt, find, randomId, saveAs, t } from "./page.js";
import { currentOptions } from "./regions.js";
import { addResult, showKeptResults } from "./results.js";
import { forget, keep, kept } from "./shelf.js";
import { upload, withProgress } from "./upload.js";

// What lies beside the recordings in a folder.
const NOT_SOUND = /\.(txt|csv|tsv|json|jsonl|list|lab|srt|vtt|md|pdf|jpe?g|png|ini|db)$/i;

const form = find("#try", HTMLFormElement);
const { goal, model = "", label = "", base = "" } = form.dataset;

/** @param {string} name */
function chosen(name) {
  return String(new FormData(form).get(name) ?? "");
}

/**
 * @param {string} title @param {import("./takes.js").Order["method"]} method
 * @param {(model: string) => Promise<object> | object} requestFor
 */
async function run(title, method, requestFor) {
  const orders = [{ id: randomId(), label, method, request: await requestFor(model) }];
  if (chosen("beside")) {
    orders.push({
      id: randomId(),
      label: t("The base: {name}", { name: base }),
      method,
      request: await requestFor(base),
    });
  }
  await addResult(model, title, orders);
}

/** @param {import("./upload.js").Named[]} files */
function uploaded(files) {
  return withProgress(form, (onProgress, signal) => upload(files, onProgress, signal));
}

/** @param {import("./upload.js").Named[]} files */
async function runOn(files) {
  const options = await currentOptions();
  const [method, more] =
    goal === "convert" ? ["Convert", { song: Boolean(chosen("song")) }] : ["Transcribe", { wordTimes: true }];
  for (const { path, sha256 } of await uploaded(
    files.filter(({ path }) => files.length === 1 || !NOT_SOUND.test(path)),
  )) {
    await run(path, /** @type {"Convert" | "Transcribe"} */ (method), (each) => ({
      ...options,
      ...more,
      model: each,
      audioSha256: sha256,
    }));
  }
}

/** @param {string} script */
async function say(script) {
  if (!script.trim()) throw new Error(t("Type something for it to say."));
  const speech = await currentOptions();
  const [file] = find("[data-voice]", HTMLInputElement).files ?? [];
  if (file) {
    speech.voiceSha256 = (await uploaded([{ path: file.name, file }]))[0].sha256;
    speech.voiceText = find("[data-voice-text]", HTMLInputElement).value;
  }
  const how = {
    script,
    plain: Boolean(chosen("plain")),
    check: Boolean(chosen("check")),
    transcriber: chosen("transcriber"),
  };
  await run(script.trim().slice(0, 200), "Narrate", async (each) => {
    if (each === model || file) return { ...how, speech: { ...speech, model: each } };
    const reference = await act(`/models/${model}/reference`, new URLSearchParams({ style: chosen("style") }));
    return { ...how, speech: { ...speech, ...reference, style: "", model: each } };
  });
}

async function setUpText() {
  const [text, chooser] = [find("[data-text]", HTMLTextAreaElement), find("[data-text-file]", HTMLInputElement)];
  const remember = () => (text.value ? keep(["text"], text.value) : forget(["text"]));
  text.addEventListener("input", remember);
  chooser.addEventListener("change", () =>
    attempt(form, null, async () => {
      const content = await chooser.files?.[0].arrayBuffer();
      chooser.value = "";
      try {
        text.value = new TextDecoder("utf-8", { fatal: true }).decode(content);
      } catch {
        throw new Error(t("That is not UTF-8 text. Save it as UTF-8."));
      }
      await remember();
    }),
  );
  form.addEventListener("submit", (event) => attempt(form, event.submitter, () => say(text.value)));
  const [earlier = ""] = await kept(["text"]);
  text.value ||= earlier;
}

form.addEventListener("submit", (event) => event.preventDefault());
if (goal === "synthesize") setUpText();
else {
  onFiles(form, ({ files }) => runOn(files));
  onRecording(form, ({ file }) =>
    runOn([{ path: t("From the microphone"), file }]).catch((error) => {
      // It could not be said again in just that way.
      saveAs(file, `${t("From the microphone")}.wav`);
      throw error;
    }),
  );
}
showKeptResults(model);
