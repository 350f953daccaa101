"""Has the base and the finished model speak the same held-out clips, as `say` and `convert` would."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.internal.v1.samples_pb2 import Audition, Take
from voxtune.internal.v1.work_pb2 import StageResult
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import ConvertRequest, SynthesizeRequest
from voxtune_common.audio import Audio, encode_wav
from voxtune_common.reporting import BASE, RECORDING, REPORT_FOLDER, TUNED
from voxtune_common.training.data.selection import Selection
from voxtune_common.training.evaluation.previews import LONGEST_SECONDS, preview_of
from voxtune_common.training.evaluation.samples import recording_of, spread
from voxtune_common.training.loaded import Converter, OptionSetter, Speaker
from voxtune_common.training.recipe import Source
from voxtune_common.training.reference_clips import rank_references, unusual_length
from voxtune_common.training.seeds import reseed
from voxtune_common.training.sources import fetch_source, trainer_module
from voxtune_common.worker.attempt import Attempt

TRIALS_IN_REPORT = 6

Request = TypeVar("Request", SynthesizeRequest, ConvertRequest)


@dataclass(frozen=True)
class Utterance:
    """A held-out clip to speak, and a training clip of its speaker, each with its WAV file."""

    number: int
    clip: Clip
    recording: Path
    voice: Clip
    voice_recording: Path


@torch.no_grad()
def generate_speech(attempt: Attempt, export: Source, device: torch.device) -> StageResult:
    work, speech, result = attempt.assignment.train, Audition(), StageResult()
    utterances = _utterances(attempt, speech)
    tuned = _generate_all(attempt, export, utterances, device, "speaking")
    utterances = [utterance for utterance in utterances if isinstance(tuned[utterance.number], Audio)]
    if not utterances:
        raise InvalidInput(f"The model can speak none of the held-out clips. {next(iter(tuned.values()))}")
    try:
        base = _generate_all(
            attempt,
            fetch_source(work.base, attempt.store, attempt.cached),
            utterances,
            device,
            "speaking with the base",
        )
        # A mean over other clips could not be compared.
        if refusal := next((each for each in base.values() if isinstance(each, InvalidInput)), None):
            raise refusal
    except VoxtuneError as error:
        base = {}
        result.caveats.append(f"The base's speech is left out of the scores. {error}")
    for role, generated in ((BASE, base), (TUNED, tuned)):
        for number, audio in generated.items():
            if isinstance(audio, Audio):
                speech.trials[number].takes[role].CopyFrom(_take(attempt, number, role, audio))
    spoken = Audition(trials=[speech.trials[utterance.number] for utterance in utterances])
    result.audition.CopyFrom(attempt.save_artifact(f"{REPORT_FOLDER}audition", spoken.SerializeToString()))
    return result


def _utterances(attempt: Attempt, speech: Audition) -> list[Utterance]:
    work = attempt.assignment.train
    selection = Selection(work, attempt.store)
    training = selection.training_clips
    clips = [clip for part in next(iter(selection.evaluation.values())) for clip in part.clips]
    if not clips:
        raise InvalidInput("There is no held-out clip to speak. Add recordings, or name some with --eval.")
    clips = [clip for clip in clips if 1 <= clip.seconds <= LONGEST_SECONDS] or clips
    utterances = []
    for number, clip in enumerate(spread(clips, work.audition_clips)):
        voice = _voice_for(clip, training)
        utterance = Utterance(
            number, clip, attempt.scratch / f"{number}.wav", voice, attempt.scratch / f"{number}-voice.wav"
        )
        recording, prompt = recording_of(clip, selection), selection.read_audio(voice)
        utterance.recording.write_bytes(encode_wav(recording.samples, recording.rate))
        utterance.voice_recording.write_bytes(encode_wav(prompt.samples, prompt.rate))
        speech.trials.add(
            clip=clip,
            voice=attempt.save_artifact(
                f"samples/speech/{number + 1}-voice.wav", utterance.voice_recording.read_bytes()
            ),
            takes={RECORDING: _take(attempt, number, RECORDING, recording)},
        )
        utterances.append(utterance)
    return utterances


def _voice_for(clip: Clip, training: Sequence[Clip]) -> Clip:
    """The training clip in whose voice to speak `clip`."""
    return rank_references(
        training,
        clip.speaker,
        last_resort=lambda voice: voice.id == clip.id,
        penalties=(lambda voice: not voice.text, lambda voice: voice.language != clip.language, unusual_length),
    )[0]


def _generate_all(
    attempt: Attempt, source: Source, utterances: Sequence[Utterance], device: torch.device, activity: str
) -> dict[int, Audio | InvalidInput]:
    """By the utterance's number. The model lives only as long as this call, so two never share the device."""
    gc.collect()
    attempt.progress(activity, 0, len(utterances))
    reseed(0, device)
    model = trainer_module(attempt.assignment.train.base.trainer, "inference").load(source, device)
    spoken: dict[int, Audio | InvalidInput] = {}
    for utterance in utterances:
        attempt.stop_if_asked()
        reseed(utterance.number, device)
        try:
            spoken[utterance.number] = _generate(model, utterance)
        except InvalidInput as refusal:
            spoken[utterance.number] = refusal.with_traceback(None)
        attempt.progress(activity, len(spoken), len(utterances))
    return spoken


def _generate(model: Speaker | Converter, utterance: Utterance) -> Audio:
    clip, voice = utterance.clip, utterance.voice

    def with_options(request: Request) -> Request:
        if isinstance(model, OptionSetter):
            model.set_options(request, clip, voice)
        return request

    if isinstance(model, Speaker):
        request = SynthesizeRequest(text=clip.text, language=clip.language, voice_text=voice.text)
        pieces = model.synthesize(utterance.voice_recording, with_options(request))
    else:
        pieces = model.convert(utterance.recording, with_options(ConvertRequest()))
    if not (parts := [piece for piece in pieces if isinstance(piece, Audio)]):
        raise InvalidInput(f"It made no sound for {clip.source}.")
    return Audio(np.nan_to_num(np.concatenate([part.samples for part in parts])), parts[0].rate)


def _take(attempt: Attempt, number: int, role: str, audio: Audio) -> Take:
    wav = attempt.save_artifact(f"samples/speech/{number + 1}-{role}.wav", encode_wav(audio.samples, audio.rate))
    return Take(wav=wav, preview=preview_of(audio) if number < TRIALS_IN_REPORT else None)
