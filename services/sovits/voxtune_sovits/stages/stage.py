"""What the recipes of both stages do alike: sift the clips, score them one by one, and complete the export."""

import abc
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training import schedules
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Context, Example, Recipe, Rejected, Schedule
from voxtune_sovits.architecture import MOST_PHONEMES
from voxtune_sovits.export import carry_over
from voxtune_sovits.features import FEATURE_VERSION, Extractor, Unusable, levelled, wave_of
from voxtune_sovits.sources import Weights
from voxtune_sovits.text.languages import MissingLibrary, NothingToSay
from voxtune_sovits.text.phonemes import TEXT_VERSION, Phonemes, phonemize

if TYPE_CHECKING:
    from voxtune_common.audio import Audio

# Of read English, for made-up examples.
TYPICAL_PHONEMES_PER_SECOND = 12
EPOCH_DECAY = 0.999875
SAMPLE_COUNT = 3


class StageRecipe(Recipe):
    """Modules that need the audio libraries are imported where they are used, so that a step needs none."""

    longest_seconds: int

    def __init__(self, context: Context, weights: Weights) -> None:
        super().__init__(context)
        self.weights = weights
        self.settings = context.settings.sovits

    @abc.abstractmethod
    def tensors(self, extractor: Extractor, wave: Tensor, phonemes: Phonemes) -> dict[str, Tensor]:
        """One clip's features. Raises Unusable."""

    @abc.abstractmethod
    def write(self, folder: Path, step: int, epoch: int) -> None:
        """This stage's own file."""

    def feature_key(self, held_out: bool) -> str:
        return f"{self.context.stage}-{self.weights.version}-{self.settings.language}-{FEATURE_VERSION}.{TEXT_VERSION}"

    def features(self, clips: Iterable[tuple[Clip, "Audio"]], held_out: bool) -> Iterator[Example | Rejected]:
        # It lives no longer than this call, so that its networks leave the device before training starts.
        extractor = Extractor(self.weights, self.context.device, self.shared_folder)

        def example(clip: Clip, audio: "Audio") -> Example:
            if audio.seconds > self.longest_seconds:
                raise Unusable(f"it is over {self.longest_seconds} s long; slice it into sentences")
            tensors = self.tensors(extractor, levelled(wave_of(audio)), self._phonemes(clip))
            return Example({name: tensor.cpu() for name, tensor in tensors.items()}, audio.seconds, clip)

        for clip, audio in clips:
            try:
                yield self.unless_earlier(clip, partial(example, clip, audio))
            except Unusable as error:
                yield Rejected(clip, str(error))

    def _phonemes(self, clip: Clip) -> Phonemes:
        try:
            phonemes = phonemize(clip.text, clip.language or self.settings.language, self.weights.version)
        except MissingLibrary:
            raise
        except NothingToSay as error:
            raise Unusable("its transcript has nothing to pronounce") from error
        except InvalidInput as error:
            raise Unusable(str(error).rstrip(".")) from error
        if len(phonemes.ids) > MOST_PHONEMES:
            raise Unusable(f"it has over {MOST_PHONEMES} phonemes; slice it into sentences")
        return phonemes

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        warmup = self.context.settings.common.warmup_steps
        return schedules.exponential(warmup, EPOCH_DECAY, updates_per_epoch, first_epoch=1)

    def alone(self, example: Example) -> Batch:
        """Padding leaks into stage 2's results, so held-out clips go one at a time, as they do in speaking."""
        return moved(collate([example], {}), self.context.device)

    def totals(
        self, examples: Sequence[Example], measure: Callable[[Batch], Mapping[str, Tensor]], tick: Callable[[int], None]
    ) -> Counter[str]:
        sums: Counter[str] = Counter()
        for done, example in enumerate(examples, 1):
            measures = measure(self.alone(example))
            values = torch.stack([value.sum().float() for value in measures.values()]).tolist()
            sums.update(dict(zip(measures, values, strict=True)))
            tick(done)
        return sums

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        from voxtune_sovits import reference

        assert self.context.read_audio, "a stage that exports has training clips"
        self.write(folder, step, epoch)
        carry_over(folder, self.weights.own)
        clip = reference.best_clip([example.clip for example in examples if example.clip])
        if clip.seconds > reference.LONGEST_SECONDS:
            self.context.notify(
                f"No clip is within {reference.LONGEST_SECONDS} s, so GPT-SoVITS itself will refuse "
                f"{reference.AUDIO_FILE}. Give it a shorter recording of the voice."
            )
        language = clip.language or self.settings.language
        reference.Reference(self.context.read_audio(clip), clip.text, language).write(folder)
