"""Word and character error rates."""

from collections.abc import Iterable, Sequence

from voxtune_common.corpus.text import UNSPACED_CHARACTER
from voxtune_funasr.scores.alignment import written
from voxtune_funasr.scores.normalising import words_of


def error_rates(references: Sequence[str], hypotheses: Sequence[str], languages: Sequence[str]) -> dict[str, float]:
    """Edits over all clips, as a fraction of the references' length."""
    import jiwer  # A recipe's step must be importable without it.

    rows = zip(references, hypotheses, languages, strict=True)
    pairs = [words_of(said, heard, language=language) for said, heard, language in rows]
    said, heard = ([" ".join(pair[side]) for pair in pairs] for side in (0, 1))
    said_letters, heard_letters = ([written(pair[side]) for pair in pairs] for side in (0, 1))
    return {"wer": float(jiwer.wer(said, heard)), "cer": float(jiwer.cer(said_letters, heard_letters))}


def headline(references: Iterable[str]) -> str:
    """The score that suits these texts: "cer" if most are written without spaces, or else "wer"."""
    balance = sum(1 if UNSPACED_CHARACTER.search(text) else -1 for text in references)
    return "cer" if balance > 0 else "wer"
