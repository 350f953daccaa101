"""Builds the networks of both stages from a source. What a user's model lacks comes from the base of its version."""

from collections.abc import Mapping
from functools import cached_property

from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_common.trainer import is_smoke
from voxtune_common.training.recipe import Source
from voxtune_common.training.weights import load_strictly, same_every_time
from voxtune_common.vits.convs import with_classic_norm_names
from voxtune_common.vits.discriminators import Discriminator
from voxtune_sovits import bases, upstream_config
from voxtune_sovits.architecture import SynthesizerConfig, TokenModelConfig
from voxtune_sovits.checkpoints import unpickle
from voxtune_sovits.frozen import published
from voxtune_sovits.model_folder import ModelFolder, WeightFile, read_folder
from voxtune_sovits.networks.flow import ADAPTED_PREFIX, FlowSynthesizer
from voxtune_sovits.networks.gan import GanSynthesizer, discriminator_for
from voxtune_sovits.networks.prior import Synthesizer, Tokenizer
from voxtune_sovits.networks.token_model import TokenModel
from voxtune_sovits.versions import Version

STAGE1_PREFIX = "model."
POSTERIOR = "enc_q."


class Weights:
    """Networks come back on the CPU. With `random`, they have the source's architecture and nothing is fetched."""

    def __init__(self, source: Source, version: str = "", random: bool = False) -> None:
        self.own = ModelFolder(None, None, None)
        if source.folder:
            files = read_folder(source.folder)
            if files is None:
                raise InvalidInput(f"{source.name} has no GPT-SoVITS checkpoint. Give its .ckpt, its .pth or both.")
            self.own, self.smoke, default = files, files.has_smoke_sizes, files.version.value
        else:
            base = next(base for base in bases.BASES if base.name.lower() == source.name.lower())
            self.smoke, default = is_smoke(base.name), base.version
        self.version = Version(version or default)
        self._fetches = not (self.smoke or random)
        self._paths = bases.PUBLISHED[self.version]

    def verify_stage2(self) -> None:
        """Fetch and open what stage 2 will need, so that a bad download is not found only after stage 1."""
        _ = self._stage2
        if not self.version.is_flow:
            _ = self._discriminator, self.lacks_posterior and self._base_stage2
        if self._fetches and (need := bases.STAGE2_SUPPORT.get(self.version)):
            unpickle(published(need)[-1])

    @cached_property
    def _stage1(self) -> WeightFile | None:
        return self.own.stage1 or self._published(self._paths.stage1)

    @cached_property
    def _base_stage2(self) -> WeightFile | None:
        return self._published(self._paths.stage2)

    @cached_property
    def _stage2(self) -> WeightFile | None:
        """The whole network: the user's, unless that is only a LoRA."""
        return self.own.stage2 if self.has_own_stage2 else self._base_stage2

    @cached_property
    def _discriminator(self) -> WeightFile | None:
        return self.own.discriminator or self._published(self._paths.discriminator)

    def _published(self, path: str) -> WeightFile | None:
        return WeightFile.read(*published(bases.need_of(path))) if self._fetches else None

    @property
    def has_own_stage2(self) -> bool:
        return self.own.stage2 is not None and not self.own.stage2.content.lora_rank

    @property
    def lacks_posterior(self) -> bool:
        """As an export of the GAN does."""
        return self.own.stage2 is not None and not under(self.own.stage2, POSTERIOR)

    @cached_property
    def stage1_config(self) -> TokenModelConfig:
        if self._stage1:
            return upstream_config.read_stage1(self._stage1.content.config, self.version, self._stage1.path.name)
        return bases.smoke_stage1(self.version) if self.smoke else TokenModelConfig.published(self.version)

    @cached_property
    def stage2_config(self) -> SynthesizerConfig:
        if self._stage2:
            return upstream_config.read_stage2(self._stage2.content.config, self.version, self._stage2.path.name)
        return bases.smoke_stage2(self.version) if self.smoke else SynthesizerConfig.published(self.version)

    def token_model(self) -> TokenModel:
        with same_every_time():
            model = TokenModel(self.stage1_config)
        if file := self._stage1:
            weights = {key.removeprefix(STAGE1_PREFIX): tensor for key, tensor in file.content.weights.items()}
            load_strictly(model, weights, file.path.name)
        return model

    def tokenizer(self) -> Tokenizer:
        """Stage 2 defines the tokens, but making them takes only two of its layers."""
        with same_every_time():
            # Stage 2 makes these layers first, so a smoke base's are the same here as there.
            tokenizer = Tokenizer(self.stage2_config.fixed.content_width)
        if file := self._stage2:
            load_strictly(tokenizer, under(file, "ssl_proj.", "quantizer."), file.path.name)
        return tokenizer.eval()

    def encoder(self) -> Synthesizer:
        """The layers of v3 and v4 that come before anything that is tuned."""
        with same_every_time():
            encoder = Synthesizer(self.stage2_config)
        if file := self._stage2:
            load_strictly(encoder, under(file, "ssl_proj.", "quantizer.", "enc_p.", "ref_enc."), file.path.name)
        return encoder.eval()

    def gan(self, *, to_train: bool) -> GanSynthesizer:
        """An export has no posterior encoder. Speaking needs none, and training takes the base's."""
        with same_every_time():
            network = GanSynthesizer(self.stage2_config)
        if not to_train:
            del network.enc_q
        if file := self._stage2:
            weights = {key: tensor for key, tensor in under(file, "").items() if not key.startswith(POSTERIOR)}
            if to_train:
                weights |= under(file, POSTERIOR) or self._base_posterior(network)
            load_strictly(network, weights, file.path.name)
        return network

    def _base_posterior(self, fresh: GanSynthesizer) -> Mapping[str, Tensor]:
        return under(self._base_stage2, POSTERIOR) if self._base_stage2 else fresh.enc_q.state_dict(prefix=POSTERIOR)

    def discriminator(self) -> Discriminator:
        with same_every_time():
            network = discriminator_for(self.stage2_config)
        if file := self._discriminator:
            load_strictly(network, under(file, ""), file.path.name)
        return network

    def flow(self, adapter_rank: int | None = None) -> FlowSynthesizer:
        """With the source's adapters if it has them, or else with new ones of this rank, if one is given."""
        with same_every_time():
            network = FlowSynthesizer(self.stage2_config)
        if file := self._stage2:
            load_strictly(network, under(file, ""), file.path.name)
        if (lora := self.own.stage2) and lora.content.lora_rank:
            network.add_adapters(lora.content.lora_rank)
            tuned = {key.replace(ADAPTED_PREFIX, "cfm."): tensor for key, tensor in under(lora, "").items()}
            load_strictly(network, network.frozen_state() | tuned, lora.path.name)
        elif adapter_rank:
            network.add_adapters(adapter_rank)
        return network


def under(file: WeightFile, *prefixes: str) -> dict[str, Tensor]:
    return with_classic_norm_names(
        {key: each for key, each in file.content.weights.items() if key.startswith(prefixes)}
    )
