"""Speaks a text in a voice. A job's samples and the Synthesize call both come from here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from f5_tts.model import CFM

from voxtune.errors import Diverged
from voxtune_common.audio.signal import Audio, Samples
from voxtune_f5.architecture import HOP, MEL_SPEC, SAMPLE_RATE
from voxtune_f5.chunks import cross_faded, opening_apart
from voxtune_f5.features import log_mel, tokenize
from voxtune_f5.flow import FlowMatching
from voxtune_f5.frozen import Vocoder
from voxtune_f5.reference import Reference
from voxtune_f5.vocabulary import Vocabulary

# F5-TTS's own figures.
PROMPT_LEVEL = 0.1
USUAL_TOTAL_SECONDS = 22
SHORT_TEXT_BYTES, SHORT_TEXT_SPEED = 10, 0.3

# With the longest voice, this stays within the 30 s that the model was trained on.
LEAST_ROOM_SECONDS = 8
FEWEST_FRAMES = 8


@dataclass(frozen=True)
class SynthesisOptions:
    speed: float = 1.0
    steps: int = 32
    guidance: float = 2.0
    sway: float = -1.0
    cross_fade_seconds: float = 0.15


class SpeechGenerator:
    def __init__(self, network: FlowMatching, vocabulary: Vocabulary, vocoder: Vocoder) -> None:
        self._sampler = CFM(network.transformer, mel_spec_kwargs=MEL_SPEC)
        self._vocabulary = vocabulary
        self._vocoder = vocoder

    def speak(self, voice: Reference, text: str, options: SynthesisOptions) -> Iterator[Audio]:
        """One chunk after another, so that memory is bounded and a seed decides the result."""
        room = max(USUAL_TOTAL_SECONDS - voice.audio.seconds, LEAST_ROOM_SECONDS)
        bytes_per_second = len(_closed(voice.text).encode()) / voice.audio.seconds
        chunks = opening_apart(text, int(bytes_per_second * room * options.speed))
        waves = (self._continue(voice, chunk, options) for chunk in chunks)
        for samples in cross_faded(waves, int(options.cross_fade_seconds * SAMPLE_RATE)):
            yield Audio(samples, SAMPLE_RATE)

    @torch.no_grad()
    def _continue(self, voice: Reference, text: str, options: SynthesisOptions) -> Samples:
        device = self._sampler.device
        gain = max(1.0, PROMPT_LEVEL / float(np.sqrt(np.square(voice.audio.samples).mean())))
        prompt = log_mel(Audio(voice.audio.samples * np.float32(gain), SAMPLE_RATE)).to(device)
        said, prompt_frames = _closed(voice.text), len(voice.audio.samples) // HOP
        size = len(text.encode())
        speed = min(SHORT_TEXT_SPEED, options.speed) if size < SHORT_TEXT_BYTES else options.speed
        frames = max(FEWEST_FRAMES, int(prompt_frames / len(said.encode()) * size / speed))
        ids = torch.tensor([self._vocabulary.encode(tokenize(said + text))], device=device)

        # The weights and the solver stay in fp32: bf16 is too coarse for the solver's times.
        fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        # A call that failed halfway leaves its text behind, and the next would speak that.
        self._sampler.transformer.clear_cache()
        with torch.autocast(device.type, torch.bfloat16, enabled=fast):
            mel, _ = self._sampler.sample(
                prompt[None],
                ids,
                prompt_frames + frames,
                steps=options.steps,
                cfg_strength=options.guidance,
                sway_sampling_coef=options.sway,
            )
        wave = self._vocoder(mel[0, prompt_frames:].T.float()) / gain
        if not wave.isfinite().all():
            raise Diverged("The model made sound that is not finite numbers. Try less guidance, or another checkpoint.")
        return wave.cpu().numpy()


def _closed(text: str) -> str:
    """The voice's words, ended as F5-TTS's inference ends them. Their length sets the pace, so both spaces count."""
    return text if text.endswith("。") else f"{text.removesuffix('.')}.  "
