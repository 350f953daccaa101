import { createDataset } from "./datasets.js";
import { uploadDropped } from "./dropping.js";
import { find } from "./page.js";
import { currentOptions } from "./regions.js";

const form = find("#add", HTMLFormElement);
form.addEventListener("submit", (event) => event.preventDefault());
uploadDropped(form, async (request, signal) =>
  createDataset({ ...request, options: await currentOptions() }, form.dataset.goal ?? "", signal),
);
