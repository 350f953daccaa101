"""`voxtune say`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voxtune.cli import options
from voxtune.errors import DoesNotFit, InvalidInput

if TYPE_CHECKING:
    from voxtune.cli.session import Session

STANDARD_INPUT = "-"
# Past the limit of a script, in any encoding.
MOST_TEXT_BYTES = 4_000_100


def say(
    model: options.Model,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write: .wav, .flac, .mp3 or .opus.")],
    words: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Default: standard input.")] = None,
    file: Annotated[
        str, typer.Option(metavar="PATH", help="Read a book or a script. A stopped one goes on where it was.")
    ] = "",
    style: Annotated[str, typer.Option(metavar="NAME", help="One of the model's; see `voxtune models styles`.")] = "",
    voice: Annotated[Path | None, typer.Option(metavar="WAV", help="A few seconds of the voice to speak in.")] = None,
    voice_text: Annotated[
        str, typer.Option(metavar="TEXT", help="What it says. Default: a .txt beside it, or else a recogniser's guess.")
    ] = "",
    subtitles: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write this .srt or .vtt file.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Have a recogniser listen, and redo what drops or repeats words.")
    ] = False,
    transcriber: Annotated[str, typer.Option(metavar="MODEL", help="That recogniser. Default: whisper-small.")] = "",
    plain: Annotated[bool, typer.Option("--plain", help="Read [tags] out, and do not change the voice.")] = False,
    form: options.AudioFormat = None,
    language: options.Language = "",
    speed: Annotated[float | None, typer.Option(metavar="X", help="1 is the voice's own pace.")] = None,
    seed: options.Seed = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Sampling steps, for flow-matching models.")] = None,
    guidance: Annotated[float | None, typer.Option(metavar="X", help="Guidance strength, for the same.")] = None,
    device: options.InferenceDevice = "",
    assignments: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Speak a text, a book or a script with a text-to-speech model.

    In a file, a line that begins with [STYLE], [MODEL] or [MODEL:STYLE] changes the voice.
    """
    from voxtune.audio_files import format_for, write_audio
    from voxtune.cli.results import report_audio
    from voxtune.fields import set_field
    from voxtune.v1.models_pb2 import SynthesizeRequest

    out = out.with_suffix(f".{form}") if form and not (out.suffix or out.is_dir()) else out
    format_for(out, form or "")
    if voice and out.resolve() == voice.resolve():
        raise InvalidInput(f"--out would overwrite the recording {voice}. Name another file.")
    if subtitles and subtitles.suffix.lower() not in (".srt", ".vtt"):
        raise InvalidInput(f"--subtitles must name an .srt or .vtt file, not {subtitles}.")
    if transcriber and not check:
        raise InvalidInput("--transcriber goes with --check.")
    script = _script(words, file)
    with options.session(as_json) as session:
        if script is None and words and os.path.isfile(words):  # noqa: PTH113 - a text may be too long for a name
            session.display.notice(f"{words} is spoken as it stands. To read that file, give it as --file {words}.")
        model = session.model(model)
        request = SynthesizeRequest(language=language, speed=speed, seed=seed, device=device, style=style)
        values = options.setting_values(None, assignments, steps=steps, guidance=guidance)
        if values and hasattr(request, trainer := session.client.trainer_of(model)):
            for field, value in values.items():
                set_field([getattr(request, trainer)], field, value, f"Speaking with {trainer}")
        request.voice_text = voice_text or (words_of(session, voice, device, "--voice-text") if voice else "")
        fields: dict[str, Any] = {field.name: value for field, value in request.ListFields()} | {"voice": voice}
        if script is None and not (check or subtitles):
            written = write_audio(session.client.synthesize(model, words or "", **fields), out)
        else:
            fields |= {"plain": plain, "check": check, "transcriber": session.recogniser(transcriber)}
            written = session.client.narrate(model, script or words or "", out, subtitles=subtitles, **fields)
        report_audio(session, out, written)


def words_of(session: Session, recording: Path, device: str, flag: str) -> str:
    """From a .txt beside it, or else by a recogniser. `flag` is the option that would give them."""
    if (beside := recording.with_suffix(".txt")).is_file() and (text := options.text_in(beside).split()):
        return " ".join(text)
    heard = _heard_in(session, recording, device)
    session.display.notice(f'The voice seems to say "{heard}". If not, give {flag}.')
    return heard


def _script(words: str | None, file: str) -> str | None:
    """None if the text is the argument itself."""
    if words is not None and file:
        raise InvalidInput("Both a text and --file are given. Give one of them.")
    if words is None and not file and sys.stdin.isatty():
        raise InvalidInput("There is nothing to say. Give a text, or --file, or pipe a text in.")
    if file and file != STANDARD_INPUT:
        from voxtune.collecting import existing

        if (path := existing(Path(file))).is_dir():
            raise InvalidInput(f"{file} is a folder. Name one text file.")
        with path.open("rb") as opened:
            return _decoded(opened.read(MOST_TEXT_BYTES + 1), file)
    return _decoded(sys.stdin.buffer.read(MOST_TEXT_BYTES + 1), "The input") if words in (None, "-") else None


def _decoded(content: bytes, name: str) -> str:
    if len(content) > MOST_TEXT_BYTES:
        raise InvalidInput(f"{name} has more than the limit of 1,000,000 characters. Read it chapter by chapter.")
    return options.decoded(content, name)


def _heard_in(session: Session, voice: Path, device: str) -> str:
    from voxtune.bases import default_transcriber
    from voxtune.cli.results import joined
    from voxtune.release_0_1_0 import DEFAULT_TRANSCRIBER

    transcriber = default_transcriber(session.client.list_bases()) or DEFAULT_TRANSCRIBER
    try:
        return joined(list(session.client.transcribe(transcriber, voice, device=device)))
    except DoesNotFit:
        if not device:
            raise
        # The device was named for the speaker. In a cluster the recogniser's workers have other devices.
        return joined(list(session.client.transcribe(transcriber, voice)))
