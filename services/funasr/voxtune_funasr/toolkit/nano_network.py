"""Fun-ASR-Nano's network: encoded speech takes the place of some tokens in a prompt, and Qwen3 writes the text."""

from collections.abc import Mapping

import torch
from funasr.models.llm_asr.adaptor import Transformer
from torch import Tensor, nn
from torch.nn import functional
from transformers import Qwen3Config, Qwen3ForCausalLM

from voxtune_common.training.recipe import Batch, Losses
from voxtune_funasr.toolkit.config import Config
from voxtune_funasr.toolkit.encoder import within
from voxtune_funasr.toolkit.family import Network, Recognised
from voxtune_funasr.toolkit.losses import smoothed_cross_entropy
from voxtune_funasr.toolkit.sensevoice_encoder import sensevoice_encoder

# The start of the names of the head that gives timestamps. Neither training nor transcription uses it.
TIMESTAMP_HEAD = ("ctc_decoder.", "ctc.")
# The official limit on an answer. A short clip gets less, so that a model which repeats itself soon stops.
_MOST_TOKENS = 512


def _at(states: Tensor, positions: Tensor) -> Tensor:
    """Each row's states at its own positions. One that is out of range gives the nearest."""
    return states.gather(1, positions.clamp(0, states.size(1) - 1)[:, :, None].expand(-1, -1, states.size(2)))


class NanoNetwork(Network):
    """Its batch has "tokens" (the prompt, then the answer so far), "audio_span" and "prompt_size" within them."""

    def __init__(self, config: Config, llm: Config, features: int) -> None:
        super().__init__()
        self.audio_encoder = sensevoice_encoder(features, config["audio_encoder_conf"])
        self.llm = Qwen3ForCausalLM(Qwen3Config(**llm, attn_implementation="sdpa"))
        widths = {"encoder_dim": self.audio_encoder.width, "llm_dim": self.llm.config.hidden_size}
        self.audio_adaptor = Transformer(**{**config["audio_adaptor_conf"], **widths})

    def blocks(self) -> list[nn.Module]:
        return [*self.audio_encoder.blocks(), *(self.audio_adaptor.blocks or ()), *self.llm.model.layers]

    def take_weights(self, weights: Mapping[str, Tensor], name: str) -> None:
        self.llm.tie_weights()
        # Its table is computed, and so is in no file.
        self.llm.model.rotary_emb = type(self.llm.model.rotary_emb)(self.llm.config)
        kept = {key: tensor for key, tensor in weights.items() if not key.startswith(TIMESTAMP_HEAD)}
        if self.llm.config.tie_word_embeddings and "llm.model.embed_tokens.weight" in kept:
            kept.setdefault("llm.lm_head.weight", kept["llm.model.embed_tokens.weight"])
        super().take_weights(kept, name)

    def forward(self, batch: Batch) -> Losses:
        # Padding comes last, where causal attention never looks, so no mask is needed.
        states = self.llm.model(
            inputs_embeds=self._embedded(batch), attention_mask={"full_attention": None}, use_cache=False
        ).last_hidden_state
        answer = batch["answer"]
        # The vocabulary is 152,000 wide, so only the places that predict the answer get logits.
        places = batch["prompt_size"][:, None] - 1 + torch.arange(answer.size(1), device=answer.device)
        errors = smoothed_cross_entropy(self.llm.lm_head(_at(states, places)), answer, smoothing=0)
        return {"text": (errors * within(batch["answer_lengths"], answer.size(1))).sum()}

    def recognise(self, batch: Batch, beams: int = 1) -> list[Recognised]:
        sizes, end = batch["prompt_size"], self.llm.config.eos_token_id
        longest, ends = int(sizes.max()), end if isinstance(end, list) else [end]
        # All prompts must end in the same column.
        places = torch.arange(longest, device=sizes.device) - (longest - sizes)[:, None]
        limits = (16 + 2 * batch["speech_lengths"]).clamp(max=_MOST_TOKENS).tolist()
        rows = self.llm.generate(
            inputs_embeds=_at(self._embedded(batch), places),
            attention_mask=(places >= 0).long(),
            max_new_tokens=max(limits),
            do_sample=False,
            num_beams=beams,
            pad_token_id=ends[0],
        ).tolist()
        rows = [row[:limit] for row, limit in zip(rows, limits, strict=True)]
        return [Recognised(row, overran=row[-1] not in ends) for row in rows]

    def _embedded(self, batch: Batch) -> Tensor:
        audio, lengths = self._adapted(batch["speech"], batch["speech_lengths"])
        start, size = batch["audio_span"].unbind(dim=1)
        offsets = torch.arange(batch["tokens"].size(1), device=audio.device) - start[:, None]
        is_audio = (offsets >= 0) & (offsets < torch.minimum(size, lengths)[:, None])
        return torch.where(is_audio[:, :, None], _at(audio, offsets), self.llm.model.embed_tokens(batch["tokens"]))

    def _adapted(self, speech: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        adaptor, encoded = self.audio_adaptor, speech if self.takes_encoded else self.audio_encoder(speech, lengths)
        stacked = functional.pad(encoded, (0, 0, 0, -encoded.size(1) % adaptor.k)).unflatten(1, (-1, adaptor.k))
        states = adaptor.linear2(adaptor.linear1(stacked.flatten(2)).relu()).float()
        lengths = (lengths - 1) // adaptor.k + 1
        real = within(lengths, states.size(1))[:, None, :]
        for block in adaptor.blocks or ():
            states = block(states, real)[0]
        return states, lengths
