"""Greedy decoding, beam search and language detection, in torch."""

from collections.abc import Sequence

import torch
from torch import Tensor

from voxtune_funasr.whisper.engine import Decoded
from voxtune_funasr.whisper.network import Decoder, Past
from voxtune_funasr.whisper.vocabulary import Vocabulary

# Whisper can repeat itself without end. Fast speech in the scripts that take most tokens stays under this.
SPARE_TOKENS = 16
TOKENS_PER_SECOND = 32
# A row is given up once this many tokens have repeated with a short period, as no speaker's words would.
LOOP_TOKENS, LONGEST_PERIOD = 96, 24


def token_limit(seconds: float, room: int) -> int:
    return min(room, SPARE_TOKENS + int(TOKENS_PER_SECOND * seconds))


def detect_language(decoder: Decoder, vocabulary: Vocabulary, audio: Tensor) -> str:
    """The likeliest language of all these encoded windows together. audio: [windows, positions, width]."""
    if not vocabulary.languages:
        return "en"
    start = torch.full((len(audio), 1), vocabulary.start, device=audio.device)
    logits = decoder.logits(decoder(start, audio)[:, 0])[:, list(vocabulary.languages.values())]
    return list(vocabulary.languages)[int(logits.float().softmax(dim=-1).sum(dim=0).argmax())]


class _Steps:
    """The decoder's state for some rows, a token at a time."""

    def __init__(self, decoder: Decoder, vocabulary: Vocabulary, audio: Tensor, prompts: Sequence[list[int]]) -> None:
        self._decoder, self._audio, self._position = decoder, audio, len(prompts[0])
        self._pasts = [Past() for _ in decoder.layers]
        self._suppressed = torch.tensor(vocabulary.suppressed, dtype=torch.long, device=audio.device)
        states = decoder(torch.tensor(prompts, device=audio.device), audio, self._pasts)
        at_start = decoder.logits(states[:, prompts[0].index(vocabulary.start)]).float().softmax(dim=-1)
        self.no_speech: list[float] = at_start[:, vocabulary.no_speech].tolist()
        logits = decoder.logits(states[:, -1])
        logits[:, vocabulary.suppressed_at_start] = -torch.inf
        self.log_probabilities = self._allowed(logits)

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Go on with these of the rows, each with its token."""
        if rows != list(range(len(self.log_probabilities))):
            # A window's beams share its audio.
            self._audio = self._audio[rows] if len(self._audio) > 1 else self._audio
            for past in self._pasts:
                past.keep(rows)
        given = torch.tensor(tokens, device=self._audio.device)[:, None]
        states = self._decoder(given, self._audio.expand(len(rows), -1, -1), self._pasts, self._position)
        self._position += 1
        self.log_probabilities = self._allowed(self._decoder.logits(states[:, -1]))

    def _allowed(self, logits: Tensor) -> Tensor:
        return logits.float().index_fill_(1, self._suppressed, -torch.inf).log_softmax(dim=-1)


def greedy(
    decoder: Decoder, vocabulary: Vocabulary, audio: Tensor, prompts: Sequence[list[int]], limits: Sequence[int]
) -> list[Decoded]:
    """The prompts are of one length."""
    steps = _Steps(decoder, vocabulary, audio, prompts)
    written: list[list[int]] = [[] for _ in prompts]
    sums, unfinished = [0.0] * len(prompts), list(range(len(prompts)))
    while True:
        best = steps.log_probabilities.max(dim=-1)
        going_on = []
        for row, (clip, token, score) in enumerate(
            zip(unfinished, best.indices.tolist(), best.values.tolist(), strict=True)
        ):
            written[clip].append(token)
            sums[clip] += score
            if token != vocabulary.end and len(written[clip]) < limits[clip] and not _is_stuck(written[clip]):
                going_on.append(row)
        if not (unfinished := [unfinished[row] for row in going_on]):
            return [_decoded(*each, vocabulary) for each in zip(written, sums, steps.no_speech, strict=True)]
        steps.advance(going_on, [written[clip][-1] for clip in unfinished])


def beam_search(
    decoder: Decoder, vocabulary: Vocabulary, audio: Tensor, prompt: list[int], limit: int, beams: int
) -> Decoded:
    """Of one window. It ends when as many readings have ended as there are beams, and takes the best by its mean."""
    steps = _Steps(decoder, vocabulary, audio, [prompt])
    alive: list[tuple[list[int], float]] = [([], 0.0)]
    ended: list[tuple[list[int], float]] = []
    while True:
        so_far = torch.tensor([total for _, total in alive], device=audio.device)
        best = (steps.log_probabilities + so_far[:, None]).flatten().topk(2 * beams)
        rows, longer = list[int](), list[tuple[list[int], float]]()
        for total, place in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            row, token = divmod(place, steps.log_probabilities.size(1))
            if len(longer) < beams:
                (ended if token == vocabulary.end else longer).append(([*alive[row][0], token], total))
                rows += [row] * (token != vocabulary.end)
        alive = longer
        if len(ended) >= beams or len(alive[0][0]) >= limit:
            tokens, total = max(ended or alive, key=lambda each: each[1] / len(each[0]))
            return _decoded(tokens, total, steps.no_speech[0], vocabulary)
        steps.advance(rows, [tokens[-1] for tokens, _ in alive])


def _is_stuck(tokens: list[int]) -> bool:
    last = tokens[-LOOP_TOKENS:]
    return len(last) == LOOP_TOKENS and any(last[step:] == last[:-step] for step in range(1, LONGEST_PERIOD + 1))


def _decoded(tokens: list[int], total: float, no_speech: float, vocabulary: Vocabulary) -> Decoded:
    ended = tokens[-1] == vocabulary.end
    return Decoded(tokens[:-1] if ended else tokens, total / len(tokens), no_speech, overran=not ended)
