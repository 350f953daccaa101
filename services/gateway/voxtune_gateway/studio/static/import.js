import { call } from "./api.js";
import { uploadDropped } from "./dropping.js";
import { find } from "./page.js";

uploadDropped(
  find("#import", HTMLElement),
  async (request, signal) => `/models/${(await call("ModelService/ImportModel", request, signal)).id}`,
);
