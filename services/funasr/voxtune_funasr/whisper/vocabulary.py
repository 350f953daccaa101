"""Whisper's tokens: byte-level pieces of text, and the control tokens that prompt the decoder."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tokenizers import Tokenizer, decoders, pre_tokenizers
from tokenizers.models import Model

from voxtune_common.corpus.languages import language_code

# What stands in for a code that a model has no token for.
NEAREST_LANGUAGE = {"yue": "zh", "jv": "jw"}
TIMESTAMPS_PER_SECOND = 50


class Vocabulary:
    def __init__(self, pieces: Model, generation: Mapping[str, Any]) -> None:
        """`generation` is the content of generation_config.json."""
        # With no control tokens of its own, the tokenizer treats "<|endoftext|>" in a transcript as the text it is.
        self._text = Tokenizer(pieces)
        self._text.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        self._text.decoder = decoders.ByteLevel()

        self.start = int(generation["decoder_start_token_id"])
        end = generation["eos_token_id"]
        self.end = int(end[0] if isinstance(end, list) else end)
        self._no_timestamps = int(generation["no_timestamps_token_id"])
        # In every Whisper these two come just before that one, and the timestamps after it.
        self._earlier_text, self.no_speech = self._no_timestamps - 2, self._no_timestamps - 1
        # Empty for the English-only models, whose prompt names neither language nor task.
        self.languages: dict[str, int] = {}
        if generation.get("is_multilingual", True):
            self.languages = {language_code(name): int(token) for name, token in generation["lang_to_id"].items()}
            self._transcribe = int(generation["task_to_id"]["transcribe"])
        self.suppressed = [int(token) for token in generation.get("suppress_tokens") or ()]
        self.suppressed_at_start = [int(token) for token in generation.get("begin_suppress_tokens") or ()]
        self.tuned_language = self.known(generation.get("language") or "")
        self.prompt_length = len(self.prompt("en"))

    def known(self, language: str) -> str:
        """This model's code for a language, or "" if it has none."""
        code = language_code(language)
        codes = self.languages or {"en"}
        return next((each for each in (code, NEAREST_LANGUAGE.get(code, "")) if each in codes), "")

    def prompt(self, language: str, timestamps: bool = False, earlier: Sequence[int] = ()) -> list[int]:
        before = [self._earlier_text, *earlier] if earlier else []
        task = [self.languages[language], self._transcribe] if self.languages else []
        return [*before, self.start, *task, *([] if timestamps else [self._no_timestamps])]

    def timestamp(self, seconds: float) -> int:
        return self._no_timestamps + 1 + round(seconds * TIMESTAMPS_PER_SECOND)

    def language_of(self, tokens: list[int]) -> str:
        """The language that a sequence's prompt names."""
        return next((code for code, token in self.languages.items() if token == tokens[1]), "en")

    def sequence(self, text: str, language: str) -> list[int]:
        return [*self.prompt(language), *self.encode(text), self.end]

    def encode(self, text: str) -> list[int]:
        # Whisper learned its transcripts with a space in front; without one, every first word is a new token to it.
        return list(self._text.encode(" " + " ".join(text.split())).ids)

    def decode(self, tokens: Iterable[int]) -> str:
        return str(self._text.decode([token for token in tokens if token < self.end])).strip()

    def allow(self, texts: Iterable[str]) -> None:
        """Stop suppressing the symbols that these texts use, such as the "/" of "mg/kg"."""
        used = {token for text in texts for token in self.encode(text)}
        self.suppressed = [token for token in self.suppressed if token not in used]

    def allow_no_words(self) -> None:
        """For a model that has learned to write nothing where nobody speaks."""
        self.suppressed_at_start = [token for token in self.suppressed_at_start if token != self.end]

    def names(self, count: int) -> list[str]:
        """A different one for each token. CTranslate2 finds the control tokens by theirs."""
        names = [self._text.id_to_token(token) for token in range(count)]
        controls = {self.end: "endoftext", self.start: "startoftranscript", self._earlier_text: "startofprev"}
        controls |= {self.no_speech: "nospeech", self._no_timestamps: "notimestamps"}
        if self.languages:
            controls |= {token: code for code, token in self.languages.items()} | {self._transcribe: "transcribe"}
            # It takes a model for multilingual if a token has the empty name, as one of OpenAI's has.
            if "" not in names:
                names[self._earlier_text - 1] = ""
        controls |= {
            token: f"{step / TIMESTAMPS_PER_SECOND:.2f}" for step, token in enumerate(range(self.timestamp(0), count))
        }
        return [
            f"<|{controls.get(token, token)}|>" if token in controls or name is None else name
            for token, name in enumerate(names)
        ]

    def may_follow_a_clip(self, count: int) -> list[bool]:
        """For each token, whether it is the end or begins a word."""
        (space,) = self._text.encode(" ").tokens
        return [token == self.end or name.startswith(space) for token, name in enumerate(self.names(count))]

    def as_tokenizer(self, count: int) -> str:
        """The content of a tokenizer.json."""
        tokenizer = Tokenizer.from_str(self._text.to_str())
        tokenizer.add_special_tokens(self.names(count)[self._text.get_vocab_size() :])
        return str(tokenizer.to_str())

    def largest_token(self) -> int:
        pieces = self._text.get_vocab_size() - 1
        named = (*self.prompt("en"), *self.languages.values(), *self.suppressed, *self.suppressed_at_start)
        return int(max(pieces, self.end, *named))
