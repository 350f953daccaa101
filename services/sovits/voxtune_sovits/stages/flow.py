"""Stage 2 of v3 and v4: low-rank adapters on the diffusion transformer, trained by flow matching."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.training.recipe import Batch, Example, Losses, Phase, Sound
from voxtune_sovits import frozen
from voxtune_sovits.architecture import FLOW_FRAMINGS, FLOW_MELS, FRAMES_PER_SECOND, HOP, LONGEST_FLOW_CLIP_SECONDS
from voxtune_sovits.export import export_adapters, export_merged
from voxtune_sovits.features import HUBERT_TRAINING_GAIN, Extractor
from voxtune_sovits.networks.flow_matching import FlowDraws
from voxtune_sovits.networks.prior import Synthesizer, whole
from voxtune_sovits.networks.signals import denormalise_mel
from voxtune_sovits.stages.gan import BETAS, EPSILON, SHORTEST_FRAMES
from voxtune_sovits.stages.stage import SAMPLE_COUNT, StageRecipe
from voxtune_sovits.text.phonemes import Phonemes

# Each held-out clip is scored at these evenly spread times, so that the score depends little on the draws.
SCORED_TIMES = (0.125, 0.375, 0.625, 0.875)


class FlowRecipe(StageRecipe):
    longest_seconds = LONGEST_FLOW_CLIP_SECONDS

    @cached_property
    def _encoder(self) -> Synthesizer:
        return self.weights.encoder().to(self.context.device)

    def tensors(self, extractor: Extractor, wave: Tensor, phonemes: Phonemes) -> dict[str, Tensor]:
        wave = F.pad(wave, (0, max(0, SHORTEST_FRAMES * HOP - len(wave))))
        tokens = extractor.tokens(HUBERT_TRAINING_GAIN * wave, len(wave) // HOP)
        spectrogram = extractor.spectrogram(wave)
        style = self._encoder.ref_enc(spectrogram, whole(spectrogram))
        hidden = self._encoder.encode_one(tokens, tokens.new_tensor(phonemes.ids), style)[0].T
        mel = extractor.flow_mel(wave)[: int(len(hidden) * FLOW_FRAMINGS[self.weights.version].stretch)]
        return {"hidden": hidden.contiguous(), "style": style.flatten(), "mel": mel.contiguous()}

    def build(self) -> Sequence[Phase]:
        self.network = self.weights.flow(self.settings.lora_rank).to(self.context.device)
        return [Phase("flow", self.network, self._losses, BETAS, EPSILON)]

    def blocks(self) -> Sequence[nn.Module]:
        return list(self.network.cfm.estimator.transformer_blocks)

    def _errors(self, batch: Batch, draws: FlowDraws) -> Tensor:
        return self.network(batch["hidden"].mT, batch["style"][..., None], batch["mel"], batch["mel_lengths"], draws)

    def _losses(self, batch: Batch) -> Losses:
        draws = FlowDraws.draw(batch["mel"])
        if draws.shortcuts and self.may_read(batch["mel"]):
            draws = replace(draws, shortcuts=draws.shortcuts.only_taken())
        return {"flow": self._errors(batch, draws).sum()}

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        """Without shortcuts, whose targets come from the network that is being scored."""

        def measure(clip: Batch) -> dict[str, Tensor]:
            errors = []
            for time in clip["mel"].new_tensor(SCORED_TIMES).split(1):
                errors.append(self._errors(clip, FlowDraws(torch.rand_like(time), time, torch.randn_like(clip["mel"]))))
            return {"loss": torch.cat(errors).mean()}

        return {"loss": self.totals(examples, measure, tick)["loss"] / len(examples)}

    def samples(self, examples: Sequence[Example]) -> Mapping[str, Sound]:
        """Each clip's first third as it was recorded, continued from the tokens of the rest."""
        from voxtune_common.audio import Audio

        version = self.weights.version
        vocoder = frozen.load_vocoder(version, self.weights.smoke).to(self.context.device)
        spoken = {}
        for example in examples[:SAMPLE_COUNT]:
            clip = self.alone(example)
            condition = self.network.condition(clip["hidden"].mT, clip["style"][..., None])
            prompt = clip["mel"][:, : len(example.tensors["mel"]) // 3]
            steps = self.network.framing.default_steps
            rest = self.network.generate(condition[:, prompt.shape[1] :], condition, prompt, steps, guidance=0)
            wave = vocoder(denormalise_mel(torch.cat([prompt, *rest], dim=1)).mT).flatten()
            audio = Audio(wave.cpu().numpy(), version.sample_rate)
            spoken[example.clip.id if example.clip else ""] = Sound(example.clip, audio)
        return spoken

    def write(self, folder: Path, step: int, epoch: int) -> None:
        if not self.weights.has_own_stage2:
            export_adapters(folder, self.network, self.settings.lora_rank, epoch, step)
            return
        export_merged(folder, self.network, epoch, step)

    def synthetic_example(self, seconds: float) -> Example:
        config = self.weights.stage2_config
        frames = max(SHORTEST_FRAMES, int(seconds * FRAMES_PER_SECOND))
        tensors = {
            "hidden": torch.randn(frames, config.hidden_width),
            "style": torch.randn(config.style_width),
            "mel": torch.randn(int(frames * FLOW_FRAMINGS[config.version].stretch), FLOW_MELS),
        }
        return Example(tensors, seconds)
