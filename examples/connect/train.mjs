// Uploads a folder, trains on it, follows the job and downloads the model.
//   node train.mjs TRAINER BASE STEPS DATA OUT
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, readdir, stat } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";

import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

import { DatasetService, DatasetState } from "./generated/voxtune/v1/datasets_pb.js";
import { JobService, JobState } from "./generated/voxtune/v1/jobs_pb.js";
import { ModelService } from "./generated/voxtune/v1/models_pb.js";

const { VOXTUNE_URL: baseUrl, VOXTUNE_API_KEY = "" } = process.env;
const key = { authorization: `Bearer ${VOXTUNE_API_KEY}` };
const options = { headers: key };

/** For what a browser cannot stream as a call: files, and the list of them. */
async function http(route, { headers, ...request } = {}) {
  const response = await fetch(baseUrl + route, { headers: { ...key, ...headers }, ...request });
  if (!response.ok) throw new Error((await response.json()).message);
  return response;
}

async function createDataset(folder) {
  const files = [];
  for (const name of await readdir(folder, { recursive: true })) {
    const source = path.join(folder, name);
    if (!(await stat(source)).isFile()) continue;
    const uploaded = await http("/files/uploads", { method: "POST", body: createReadStream(source), duplex: "half" });
    files.push({ path: name.replaceAll(path.sep, "/"), ...(await uploaded.json()) });
  }
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ files }) };
  return (await http("/voxtune.v1.DatasetService/CreateDataset", request)).json();
}

async function main(trainer, base, steps, data, out) {
  if (!out || !/^\d+$/.test(steps)) throw new Error("usage: node train.mjs TRAINER BASE STEPS DATA OUT");
  if (!baseUrl) throw new Error("Set VOXTUNE_URL to the gateway's, such as http://127.0.0.1:8080.");
  const transport = createConnectTransport({ baseUrl });
  const [datasets, jobs, models] = [DatasetService, JobService, ModelService].map((each) => createClient(each, transport));
  // A wrong key or trainer is found before any upload.
  await models.listBases({ trainer }, options);

  let dataset = await createDataset(data);
  for await (dataset of datasets.watchDataset({ id: dataset.id }, options));
  if (dataset.state !== DatasetState.READY) throw new Error(dataset.failure.message);
  console.error(`${dataset.id} has ${dataset.clipCount} clips`);

  const settings = { common: { steps: Number(steps) } };
  const { id } = await jobs.createJob({ spec: { trainer, base, settings, trainingSets: [{ datasetId: dataset.id }] } }, options);
  // The empty events that this asks for keep a quiet stream open.
  for await (const { what } of jobs.watchJob({ id }, { headers: { ...key, "voxtune-heartbeat-seconds": "15" } })) {
    if (what.case === "state") console.error(JobState[what.value.state], what.value.detail);
    if (what.case === "step") console.error(`step ${what.value.step} of ${what.value.totalSteps}`);
    if (what.case === "notice") console.error(what.value);
  }
  const job = await jobs.getJob({ id }, options);
  if (job.state !== JobState.SUCCEEDED) throw new Error(`${id} is ${JobState[job.state]}: ${job.failure?.message ?? ""}`);

  for (const file of (await models.getModel({ id: job.modelId }, options)).files) {
    const target = path.join(out, file.path);
    await mkdir(path.dirname(target), { recursive: true });
    const response = await http(`/files/models/${job.modelId}/${encodeURIComponent(file.path)}`);
    await pipeline(response.body, createWriteStream(target));
  }
  console.log(job.modelId);
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
