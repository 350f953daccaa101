"""A TRANSCRIBE stage: a recogniser writes the texts that datasets lack, into new datasets."""

import json
import time

import torch

from voxtune.errors import Damaged
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.internal.v1.work_pb2 import StageResult, Transcription
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.audio.encoding import encode_wav
from voxtune_common.corpus.reader import Corpus
from voxtune_common.corpus.transcribed import with_transcripts
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.loaded import Recogniser
from voxtune_common.training.sources import fetch_source, trainer_module
from voxtune_common.worker.attempt import Attempt

SAVE_SECONDS = 60


@torch.no_grad()
def run(attempt: Attempt, device: torch.device, ranks: Ranks) -> StageResult:
    work = attempt.assignment.transcribe
    attempt.progress("loading the recogniser")
    source = fetch_source(work.transcriber, attempt.store, attempt.cached)
    recogniser = trainer_module(work.transcriber.trainer, "inference").load(source, device)
    return StageResult(datasets=[_transcribed(each, recogniser, attempt) for each in work.transcriptions])


def _transcribed(transcription: Transcription, recogniser: Recogniser, attempt: Attempt) -> StoredDataset:
    store, so_far = attempt.store, f"{transcription.prefix}/texts-so-far.json"
    corpus = Corpus(store, transcription.dataset)
    try:
        texts = {clip_id: tuple(pair) for clip_id, pair in json.loads(store.get_sealed(so_far)).items()}
    except Damaged:
        texts = {}
    wanted = [clip for clip in corpus.clips() if not clip.text]
    recording, saved_at = attempt.scratch / "clip.wav", time.monotonic()
    for clip, audio in corpus.audio([clip for clip in wanted if clip.id not in texts]):
        if attempt.stop_requested or time.monotonic() - saved_at > SAVE_SECONDS:
            store.put_sealed(so_far, json.dumps(texts).encode())
            saved_at = time.monotonic()
            attempt.stop_if_asked()
        attempt.progress("transcribing", len(texts), len(wanted))
        recording.write_bytes(encode_wav(audio.samples, audio.rate))
        segments = list(
            recogniser.transcribe(recording, TranscribeRequest(language=clip.language or transcription.language))
        )
        language = next((segment.language for segment in segments if segment.language), "")
        texts[clip.id] = (" ".join(segment.text.strip() for segment in segments).strip(), language)
    attempt.progress("transcribing", len(wanted), len(wanted))
    dataset = with_transcripts(store, transcription.dataset, texts, transcription.prefix, transcription.share_audio)
    store.delete(so_far)
    return dataset
