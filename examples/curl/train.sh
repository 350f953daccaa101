#!/usr/bin/env bash
# Uploads a folder, trains on it, follows the job and downloads the model.
#   train.sh TRAINER BASE STEPS DATA OUT
set -euo pipefail

die() {
  echo "$*" >&2
  exit 1
}

(($# == 5)) || die "usage: $0 TRAINER BASE STEPS DATA OUT"
trainer=$1 base=$2 steps=$3 data=$4 out=$5
[[ -d $data ]] || die "$data is not a folder."
url=${VOXTUNE_URL:?must be that of the gateway, such as http://127.0.0.1:8080}

# The key comes from a file descriptor, which keeps it out of the process list. A refusal's body goes to standard error.
http() {
  curl --silent --show-error --no-buffer --fail-with-body ${VOXTUNE_TLS_CA:+--cacert "$VOXTUNE_TLS_CA"} \
    --header @<(echo "Authorization: Bearer ${VOXTUNE_API_KEY:-}") "$url$1" "${@:2}"
}
answer() {
  local body
  body=$(http "$@") || die "$body"
  echo "$body"
}
call() { answer "/voxtune.v1.$1" --json @-; }

# 1. Upload each file.
files=$(
  find "$data" -type f -printf '%P\0' | while IFS= read -r -d '' path; do
    answer /files/uploads --request POST --upload-file - <"$data/$path" | jq -c --arg path "$path" '. + {$path}' || exit
  done
)

# 2. Make a dataset, and wait until it is ready.
dataset_id=$(jq -s '{files: .}' <<<"$files" | call DatasetService/CreateDataset | jq -r .id)
dataset=$(jq -n --arg id "$dataset_id" '{$id}' | call DatasetService/WatchDataset | jq -s last)
[[ $(jq -r .state <<<"$dataset") == DATASET_STATE_READY ]] || die "$(jq -r '(.failure // .error).message' <<<"$dataset")"
jq -r '"\(.id) has \(.clipCount) clips"' <<<"$dataset" >&2

# 3. Train, and follow the job. A stream answers with a line of JSON for each message.
job_id=$(
  jq -n --arg trainer "$trainer" --arg base "$base" --arg steps "$steps" --arg datasetId "$dataset_id" \
    '{spec: {$trainer, $base, trainingSets: [{$datasetId}], settings: {common: {$steps}}}}' |
    call JobService/CreateJob | jq -r .id
)
http /voxtune.v1.JobService/WatchJob --json "{\"id\": \"$job_id\"}" | jq -r --unbuffered '
  (.state | values | "\(.state) \(.detail // "")"),
  (.step | values | "step \(.step) of \(.totalSteps), loss \(.metrics.loss)"),
  (.notice, .error.message | values)' >&2
job=$(jq -n --arg id "$job_id" '{$id}' | call JobService/GetJob)
[[ $(jq -r .state <<<"$job") == JOB_STATE_SUCCEEDED ]] ||
  die "$(jq -r '"\(.id) is \(.state): \(.failure.message // "")"' <<<"$job")"
model_id=$(jq -r .modelId <<<"$job")

# 4. Download the model.
mkdir -p -- "$out"
http "/files/models/$model_id.tar" | tar --extract --directory "$out"
echo "$model_id"
