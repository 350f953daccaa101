"""`voxtune evaluate`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from voxtune.cli import options, text

if TYPE_CHECKING:
    from voxtune.v1.models_pb2 import ClipResult, Confusion, EvaluateModelResponse

SHOWN = 10


def evaluate(
    model: options.Model,
    data: Annotated[str, typer.Argument(help="A folder, file or archive of recordings, or a dataset's id.")],
    terms: Annotated[
        str, typer.Option(metavar="FILE|A,B", help="Terms whose recall to measure: a file of lines, or a list.")
    ] = "",
    every_clip: Annotated[bool, typer.Option("--all", help="Show every clip, not only the ten worst.")] = False,
    device: options.Device = "",
    assignments: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on every clip of a dataset. For a recogniser, also show what it got wrong."""
    settings = options.setting_values(None, assignments, terms=options.word_list(terms) or None)
    with options.session(as_json) as session:
        result = session.client.evaluate_in_detail(session.model(model), data, settings=settings, device=device)
        # Scripts read the one line of scores, so the rest is not on standard output unless it is asked for.
        details = list(_details(result, every_clip))
        if not as_json and not every_clip:
            session.display.clear()
            session.display.say(*details)
        session.result(result, [*(details if every_clip else ()), text.scores(result.scores)])


def _details(result: EvaluateModelResponse, every_clip: bool) -> Iterator[str]:
    wrong = sorted((clip for clip in result.clips if clip.errors), key=lambda clip: -_errors(clip))
    if result.clips:
        more = " The worst are below; --all shows every clip." * (len(wrong) > SHOWN and not every_clip)
        yield f"{len(wrong):,} of {text.count(len(result.clips), 'clip')} had errors.{more}"
    for clip in result.clips if every_clip else wrong[:SHOWN]:
        place = f"{clip.source} at {clip.start_seconds:.1f} s" if clip.start_seconds else clip.source
        yield f"{place}: {text.count(_errors(clip), 'error')} in {text.count(clip.word_count, 'word')}"
        yield f"  said:  {clip.reference}"
        yield f"  heard: {clip.hypothesis}"
        if clip.errors:
            yield f"  {'; '.join(map(_confusion, clip.errors))}"
    if result.confusions:
        yield "Commonest confusions:"
        yield from (
            f"  {each.count:>4}  {_confusion(each)}" for each in result.confusions[: None if every_clip else SHOWN]
        )
    if result.terms:
        yield "Terms recognised:"
    for term in sorted(result.terms, key=lambda term: (not term.said, term.recognised - term.said)):
        yield f"  {term.term}: " + (f"{term.recognised} of {term.said}" if term.said else "never said")


def _errors(clip: ClipResult) -> int:
    return clip.substitutions + clip.deletions + clip.insertions


def _confusion(each: Confusion) -> str:
    return f"{each.said or '(nothing)'} → {each.heard or '(nothing)'}"
