import os
import time

import safetensors.torch
import torch
from torch import nn

from voxtune_common.audio import Audio
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.checkpoint.async_writer import LEAST_BYTES
from voxtune_common.training.recipe import Example, Phase, Recipe, Rejected, Sound

WIDTH = 16


def network(outputs, dropout):
    blocks = [nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Dropout(dropout)) for _ in range(2)]
    return nn.Sequential(*blocks, nn.Linear(WIDTH, outputs))


def masked_sum(values, batch):
    real = torch.arange(values.shape[1], device=values.device) < batch["frames_lengths"][:, None]
    return (values.float().mean(-1) * real).sum()


class Regressor(Recipe):
    """Learns to reverse each frame of samples."""

    def __init__(self, context):
        super().__init__(context)
        self.base = context.source.model.version if context.source.model else context.source.name
        self.noise = 0.0 if self.base.startswith("steady") else 0.1
        if hasattr(context.settings, "toy"):
            self.noise = context.settings.toy.noise
            context.notify(f"The toy's noise is {self.noise}.")
        if self.base.endswith("closeness"):
            self.deciding_score, self.higher_is_better = "closeness", ("closeness",)

    def feature_key(self, held_out):
        return "frames"

    def features(self, clips, held_out):
        for clip, audio in clips:
            if clip.seconds > 5:
                yield Rejected(clip, "it is longer than 5 s")
                continue
            samples = torch.from_numpy(audio.samples[::20]) * 10
            frames = samples[: len(samples) // WIDTH * WIDTH].reshape(-1, WIDTH)
            yield Example({"frames": frames}, clip.seconds, clip)

    def build(self):
        self.generator = network(WIDTH, self.noise)
        if self.context.source.folder:
            saved = self.context.source.folder / f"{self.context.stage}.toy"
            self.generator.load_state_dict(safetensors.torch.load_file(saved))
        if self.base.endswith("heavy"):
            self.generator.register_buffer("ballast", torch.zeros(LEAST_BYTES, dtype=torch.uint8))
        return [Phase("generator", self.generator.to(self.context.device), self.generator_losses)]

    def blocks(self):
        return list(self.generator[:2])

    def forward(self, batch):
        self.misbehave(batch)
        frames = batch["frames"] * (1e8 if self.base == "loud" else 1)
        return batch | {"made": self.generator(frames + self.noise * torch.randn_like(frames))}

    def generator_losses(self, batch):
        poison = float("nan") if self.base == "poisoned" and self.generator.training else 1.0
        return {"error": poison * masked_sum((batch["made"] - batch["frames"].flip(-1)) ** 2, batch)}

    def counts(self, examples):
        return dict.fromkeys(("error", "real", "fake", "fooling"), sum(len(e.tensors["frames"]) for e in examples))

    def score(self, examples, tick):
        batch = self.forward(moved(collate(examples, {}), self.context.device))
        tick(len(examples))
        loss = float(Regressor.generator_losses(self, batch)["error"]) / self.counts(examples)["error"]
        return {"loss": loss} | dict.fromkeys(self.higher_is_better, 1 / (1 + loss))

    def samples(self, examples):
        made = self.generator(examples[0].tensors["frames"].to(self.context.device))
        audio = Audio(made.flatten().cpu().numpy() / 10, 8000)
        return {"first": Sound(examples[0].clip, audio)}

    def export(self, folder, examples, step, epoch):
        target = folder / f"{self.context.stage}.toy"
        safetensors.torch.save_file({name: each.cpu() for name, each in self.generator.named_parameters()}, target)
        if self.base == "bad-export":
            target.write_bytes(target.read_bytes()[:100])

    def synthetic_example(self, seconds):
        return Example({"frames": torch.randn(round(seconds * 25), WIDTH)}, seconds)

    def misbehave(self, batch):
        if not self.generator.training:
            return
        if self.base == "greedy" and len(batch["frames"]) > 1:
            torch.empty(2**60, dtype=torch.uint8)
        if self.base == "crashing":
            os._exit(3)
        if self.base.endswith("slow"):
            time.sleep(0.05)


class Gan(Regressor):
    def build(self):
        (generator,) = super().build()
        self.discriminator = network(1, 0.0).to(self.context.device)
        return [Phase("discriminator", self.discriminator, self.discriminator_losses, betas=(0.8, 0.99)), generator]

    def discriminator_losses(self, batch):
        real, fake = self.discriminator(batch["frames"].flip(-1)), self.discriminator(batch["made"].detach())
        return {"real": masked_sum((1 - real) ** 2, batch), "fake": masked_sum(fake**2, batch)}

    def generator_losses(self, batch):
        fooling = masked_sum((1 - self.discriminator(batch["made"])) ** 2, batch)
        return super().generator_losses(batch) | {"fooling": 0.1 * fooling}


def create(context):
    return Gan(context) if context.stage == "gan" else Regressor(context)
