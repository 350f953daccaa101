"""Stage 2 of v3 and v4: the encoded tokens condition flow matching, whose mel spectrogram a vocoder turns to sound."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.networks.lora import PeftLoraLinear, add_lora, merge_lora
from voxtune_common.vits.latent import WaveNet
from voxtune_common.vits.segments import length_mask
from voxtune_sovits.architecture import FLOW_FRAMINGS, FLOW_MELS, SynthesizerConfig
from voxtune_sovits.networks.flow_matching import FlowDraws, FlowMatching
from voxtune_sovits.networks.prior import Synthesizer

FROZEN = ("ssl_proj.", "enc_p.", "cfm.")
LORA_TARGETS = ("attn.to_q", "attn.to_k", "attn.to_v", "attn.to_out.0")
# In a LoRA file, peft's wrapper has lengthened the names under `cfm.`.
ADAPTED_PREFIX = "cfm.base_model.model."


class ConditionEncoder(nn.Module):
    def __init__(self, width: int, layers: int, style_width: int) -> None:
        super().__init__()
        self.pre = nn.Conv1d(width, width, 1)
        self.enc = WaveNet(width, layers=layers, cond_channels=style_width)
        self.proj = nn.Conv1d(width, width, 1)

    def forward(self, hidden: Tensor, mask: Tensor, style: Tensor) -> Tensor:
        return self.proj(self.enc(self.pre(hidden) * mask, mask, style)) * mask


class FlowSynthesizer(Synthesizer):
    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__(config)
        self.framing = FLOW_FRAMINGS[config.version]
        width = config.fixed.dit.condition_width
        self.bridge = nn.Sequential(nn.Conv1d(config.hidden_width, width, 1), nn.LeakyReLU())
        self.wns1 = ConditionEncoder(width, config.fixed.condition_layers, config.style_width)
        self.linear_mel = nn.Conv1d(width, FLOW_MELS, 1)  # Unused, but part of every file.
        self.cfm = FlowMatching(config.fixed.dit)

    def add_adapters(self, rank: int) -> None:
        """From here on only the adapters, and the layers that make the condition, can learn."""
        add_lora(self, LORA_TARGETS, rank, alpha=rank, layer=PeftLoraLinear)
        self.bridge.requires_grad_(True)
        self.wns1.requires_grad_(True)

    def frozen_state(self) -> dict[str, Tensor]:
        """The weights that a LoRA file leaves to its base."""
        return {key: each for key, each in self.named_parameters() if key.startswith(FROZEN) and ".lora_" not in key}

    def adapter_state(self) -> dict[str, Tensor]:
        """What a LoRA file holds, under its names."""
        frozen = self.frozen_state()
        return {
            key.replace("cfm.", ADAPTED_PREFIX): each for key, each in self.state_dict().items() if key not in frozen
        }

    def merge_adapters(self) -> None:
        merge_lora(self)

    def condition(self, hidden: Tensor, style: Tensor, mel_counts: Tensor | None = None) -> Tensor:
        """[batch, hidden, frames] to [batch, mel frames, condition width]."""
        stretched = F.interpolate(self.bridge(hidden), scale_factor=self.framing.stretch)
        frames = stretched.shape[2]
        if mel_counts is None:
            mel_counts = torch.full((len(hidden),), frames, device=hidden.device)
        return self.wns1(stretched, length_mask(mel_counts, frames), style).mT

    def forward(self, hidden: Tensor, style: Tensor, mel: Tensor, mel_counts: Tensor, draws: FlowDraws) -> Tensor:
        """Each row's loss. mel: [batch, mel frames, mels], no longer than the condition that `hidden` gives.

        The networks that make `hidden` and `style` do not learn, so those two are computed once for a dataset.
        """
        return self.cfm(mel, self.condition(hidden, style, mel_counts)[:, : mel.shape[1]], mel_counts, draws)

    def generate(
        self, condition: Tensor, prompt_condition: Tensor, prompt_mel: Tensor, steps: int, guidance: float
    ) -> Iterator[Tensor]:
        """The mel spectrogram, a window at a time; the end of each prompts the next. All are [1, frames, channels]."""
        shared = min(prompt_condition.shape[1], prompt_mel.shape[1])
        kept = min(shared, self.framing.prompt_frames)
        prompt_condition, prompt_mel = (part[:, shared - kept : shared] for part in (prompt_condition, prompt_mel))
        for piece in condition.split(self.framing.window_frames - kept, dim=1):
            window = torch.cat([prompt_condition, piece], dim=1)
            noise = torch.randn(1, window.shape[1], FLOW_MELS, device=window.device)
            mel = self.cfm.sample(window, prompt_mel, noise, steps, guidance)[:, prompt_mel.shape[1] :]
            yield mel
            prompt_condition, prompt_mel = piece[:, -kept:], mel[:, -kept:]
