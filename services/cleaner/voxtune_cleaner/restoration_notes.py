"""Says what the survey found and did: for the dataset, and for each recording."""

from collections.abc import Sequence
from statistics import median

from voxtune.cli.text import count, duration
from voxtune.internal.v1.cleaning_pb2 import SurveyedPiece
from voxtune.v1 import cleaning_pb2 as pb
from voxtune.v1.clips_pb2 import PROBLEM_KIND_CLEANED, PROBLEM_SEVERITY_NOTE, Problem
from voxtune_cleaner.recordings import Recording
from voxtune_cleaner.survey import NOISY_DB
from voxtune_common.corpus.cleaning import is_on
from voxtune_common.corpus.draft import Draft

RECORDINGS_NOTED = 1000


def note_restoration(draft: Draft, recordings: Sequence[Recording], options: pb.CleaningOptions, fault: str) -> None:
    """`fault` says why the separator could not be had."""
    pieces = [piece for recording in recordings for piece in recording.pieces]
    draft.note(pb.CLEANING_STEP_SEPARATE, *_separation(pieces, options, fault))
    draft.note(pb.CLEANING_STEP_DENOISE, *_denoising(pieces, options))
    noted = [(recording, said) for recording in recordings if (said := _of_recording(recording))]
    for recording, said in noted[:RECORDINGS_NOTED]:
        draft.problems.append(
            Problem(kind=PROBLEM_KIND_CLEANED, severity=PROBLEM_SEVERITY_NOTE, file=recording.source, message=said)
        )
    if rest := noted[RECORDINGS_NOTED:]:
        message = f"Such notes on {count(len(rest), 'more recording')} are left out."
        draft.problems.append(Problem(kind=PROBLEM_KIND_CLEANED, severity=PROBLEM_SEVERITY_NOTE, message=message))


def _separation(pieces: Sequence[SurveyedPiece], options: pb.CleaningOptions, fault: str) -> tuple[str, pb.StepOutcome]:
    left = [piece for piece in pieces if not piece.separated and (piece.music or options.separate)]
    why = "as asked" if options.separate else "where music was heard"
    if not is_on(options, "separate"):
        return f"Music was heard in {_length(left)}." if left else "", pb.STEP_OUTCOME_TURNED_OFF
    if left:
        cause = fault or "The separator could not be had."
        return f"The voice was not taken out of {_length(left)}, {why}. {cause}", pb.STEP_OUTCOME_NOT_POSSIBLE
    if done := [piece for piece in pieces if piece.separated]:
        return f"The voice was taken out of {_length(done)}, {why}.", pb.STEP_OUTCOME_DONE
    return "No music was heard.", pb.STEP_OUTCOME_NOT_NEEDED


def _denoising(pieces: Sequence[SurveyedPiece], options: pb.CleaningOptions) -> tuple[str, pb.StepOutcome]:
    measured = [piece.snr_db for piece in pieces if piece.HasField("snr_db")]
    if not is_on(options, "denoise"):
        return "", pb.STEP_OUTCOME_TURNED_OFF
    if done := [piece for piece in pieces if piece.denoised]:
        why = "as asked" if options.denoise else f"where the speech was less than {NOISY_DB} dB above it"
        return f"Noise was removed from {_length(done)} of {_length(pieces)}, {why}.", pb.STEP_OUTCOME_DONE
    if any(piece.spared for piece in pieces):
        return "What may be noisy is not plain speech, and denoising would harm it.", pb.STEP_OUTCOME_NOT_NEEDED
    if not measured:
        return (
            "The recordings are too short to measure their noise. To force it, set denoise.",
            pb.STEP_OUTCOME_NOT_POSSIBLE,
        )
    return f"The sound is at least {min(99, *measured):.0f} dB above its background.", pb.STEP_OUTCOME_NOT_NEEDED


def _of_recording(recording: Recording) -> str:
    said = []
    if separated := [piece for piece in recording.pieces if piece.separated]:
        said.append(f"The voice was separated in {_length(separated)}.")
    if music := sum(span.seconds for span in recording.music):
        said.append(f"It has music in {duration(music)}.")
    if denoised := [piece for piece in recording.pieces if piece.denoised]:
        ratios = [piece.snr_db for piece in denoised if piece.HasField("snr_db")]
        level = f", where the speech was about {median(ratios):.0f} dB above the noise" if ratios else ""
        said.append(f"It was denoised in {_length(denoised)}{level}.")
    if spared := [piece for piece in recording.pieces if piece.spared]:
        said.append(f"Denoising would harm {_length(spared)} of it, which is not plain speech.")
    if not recording.is_speech and not all(stored.clip.text for stored in recording.clips):
        said.append("Little speech was found in it, as in singing, so its clips were kept as they were cut.")
    return " ".join(said)


def _length(pieces: Sequence[SurveyedPiece]) -> str:
    return duration(sum(piece.seconds for piece in pieces))
