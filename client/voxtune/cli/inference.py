"""`voxtune say`, `convert` and `transcribe`."""

import enum
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from voxtune.cli import options
from voxtune.errors import DoesNotFit, InvalidInput

OutWav = Annotated[Path, typer.Option("--out", metavar="WAV", help="The file to write.")]
Device = Annotated[
    str,
    typer.Option(
        metavar="D", help="cpu, cuda, mps, a device's id, or a card such as 1. Default: a free GPU or the CPU."
    ),
]


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    SRT = "srt"
    VTT = "vtt"


def say(
    model: options.Model,
    words: Annotated[str, typer.Argument(metavar="TEXT")],
    out: OutWav,
    voice: Annotated[Path | None, typer.Option(metavar="WAV", help="A few seconds of the voice to speak in.")] = None,
    voice_text: Annotated[
        str, typer.Option(metavar="TEXT", help="What it says. Default: a .txt beside it, or else a recogniser's guess.")
    ] = "",
    language: options.Language = "",
    speed: Annotated[float | None, typer.Option(metavar="X", help="1 is the voice's own pace.")] = None,
    seed: options.Seed = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Sampling steps, for flow-matching models.")] = None,
    guidance: Annotated[float | None, typer.Option(metavar="X", help="Guidance strength, for the same.")] = None,
    device: Device = "",
    assignments: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Speak a text with a text-to-speech model."""
    from voxtune.cli.results import write_wav
    from voxtune.fields import set_field
    from voxtune.v1.models_pb2 import SynthesizeRequest

    _check_output(out, voice)
    with options.session(as_json) as session:
        model, request = (
            session.model(model),
            SynthesizeRequest(language=language, speed=speed, seed=seed, device=device),
        )
        values = options.setting_values(None, assignments, steps=steps, guidance=guidance)
        if values and hasattr(request, trainer := session.client.trainer_of(model)):
            for field, value in values.items():
                set_field([getattr(request, trainer)], field, value, f"Speaking with {trainer}")
        request.voice_text = voice_text or _text_beside(voice)
        if voice and not request.voice_text:
            request.voice_text = _words_in(session, voice, device)
            session.display.notice(f'The voice seems to say "{request.voice_text}". If not, give --voice-text.')
        fields = {field.name: value for field, value in request.ListFields()}
        _report(session, out, *write_wav(session.client.synthesize(model, words, voice=voice, **fields), out))


def convert(
    model: options.Model,
    recording: Annotated[Path, typer.Argument(metavar="IN")],
    out: OutWav,
    pitch_shift: Annotated[
        float | None, typer.Option("--pitch", metavar="N", help="Semitones up, or down if negative.")
    ] = None,
    index_rate: Annotated[float | None, typer.Option(metavar="X", help="The index's share, from 0 to 1.")] = None,
    protect: Annotated[
        float | None, typer.Option(metavar="X", help="Lower guards consonants more; 0.5 is off.")
    ] = None,
    volume_envelope: Annotated[float | None, typer.Option(metavar="X", help="0 follows the input's loudness.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME", help="For a model with several.")] = None,
    device: Device = "",
    assignments: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Turn a recording into the voice of a voice conversion model."""
    from voxtune.cli.results import write_wav
    from voxtune.fields import conversion_field, set_field
    from voxtune.v1.models_pb2 import ConvertRequest

    _check_output(out, recording)
    flags = {
        "pitch_shift": pitch_shift,
        "index_rate": index_rate,
        "protect": protect,
        "volume_envelope": volume_envelope,
        "speaker": speaker,
    }
    values = options.setting_values(None, assignments)
    with options.session(as_json) as session:
        model = session.model(model)
        how = getattr(ConvertRequest(), conversion_field(lambda: session.client.trainer_of(model)))
        for field, value in flags.items():
            if value is not None and not hasattr(how, field):
                raise InvalidInput(f"This model's trainer has no setting named {field!r}. Leave that flag out.")
            if value is not None:
                setattr(how, field, value)
        for field, value in values.items():
            set_field([how], field, value, "Converting")
        fields = {field.name: value for field, value in how.ListFields()}
        _report(session, out, *write_wav(session.client.convert(model, recording, device=device, **fields), out))


def transcribe(
    model: options.Model,
    recordings: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    language: options.Language = "",
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="What to write.")] = Format.TEXT,
    segment_seconds: Annotated[
        float | None,
        typer.Option(metavar="N", help="The longest segment and cue. Default: the model's window, and 7."),
    ] = None,
    beams: Annotated[int | None, typer.Option(metavar="N", help="Readings to weigh at once. Default 1.")] = None,
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="Text whose spelling and style to follow.")] = "",
    hot_words: Annotated[
        str, typer.Option(metavar="FILE|A,B", help="Names and terms to expect: a file of lines, or a list.")
    ] = "",
    voice_activity: Annotated[
        bool | None, typer.Option(help="Pass over what is not speech. Turn it off for singing.", show_default=False)
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a file for each recording here.")] = None,
    device: Device = "",
    as_json: options.Json = False,
) -> None:
    """Write down recordings of any length with a speech recognition model.

    A recording that cannot be read is reported, and the others are still done.
    """
    from voxtune import subtitles
    from voxtune.cli.results import joined
    from voxtune.cli.session import as_dict
    from voxtune.outputs import write_output

    writers = {Format.SRT: subtitles.srt, Format.VTT: subtitles.vtt}
    if form in writers and len(recordings) > 1 and not out:
        raise InvalidInput("Subtitles for several recordings need a file each. Give --out DIR.")
    if out and len({each.stem for each in recordings}) < len(recordings):
        raise InvalidInput("Two recordings have the same name, so their transcripts would too. Do them apart.")
    how: dict[str, Any] = {"language": language, "max_segment_seconds": segment_seconds, "device": device}
    how |= {"beam_size": beams, "prompt": prompt, "hot_words": options.word_list(hot_words)}
    how |= {"voice_activity": voice_activity, "word_times": as_json or form is not Format.TEXT}
    longest_cue = min(segment_seconds or subtitles.LONGEST_SECONDS, subtitles.LONGEST_SECONDS)
    with options.session(as_json or (form is Format.JSON and not out)) as session:
        model, transcripts = session.model(model), []
        for recording in recordings:
            try:
                segments = list(session.client.transcribe(model, recording, **how))
            except InvalidInput as error:
                session.display.say(f"Error: {recording}: {error}")
                continue
            words = joined(segments)
            transcripts.append({"file": str(recording), "text": words, "segments": [*map(as_dict, segments)]})
            line = json.dumps(transcripts[-1], ensure_ascii=False) if form is Format.JSON else words
            if form in writers:
                line = writers[form](subtitles.cues(segments, longest_cue))
            if out:
                target = out / f"{recording.stem}.{'txt' if form is Format.TEXT else form}"
                write_output(target, f"{line}\n".encode(errors="replace"), session.display.notice)
            if not session.as_json:
                shown = [f"{recording}: {line}"] if len(recordings) > 1 else line.split("\n")
                session.result({}, [str(target)] if out else shown)
        session.result({"transcripts": transcripts})
    if len(transcripts) < len(recordings):
        raise typer.Exit(1)


def _check_output(out: Path, source: Path | None) -> None:
    if out.is_dir() or out.suffix.lower() != ".wav":
        raise InvalidInput(f"--out must name a .wav file, not {out}.")
    if source and out.resolve() == source.resolve():
        raise InvalidInput(f"--out would overwrite the recording {source}. Name another file.")


def _words_in(session: Any, voice: Path, device: str) -> str:
    from voxtune.cli.results import joined

    transcriber = _default_transcriber(session)
    try:
        return joined(list(session.client.transcribe(transcriber, voice, device=device)))
    except DoesNotFit:
        if not device:
            raise
        # The device was named for the speaker. In a cluster the recogniser's workers have other devices.
        return joined(list(session.client.transcribe(transcriber, voice)))


def _default_transcriber(session: Any) -> str:
    from voxtune.release_0_1_0 import DEFAULT_TRANSCRIBER

    declared = (f"{base.trainer}/{base.name}" for base in session.client.list_bases() if base.is_default_transcriber)
    return next(declared, DEFAULT_TRANSCRIBER)


def _text_beside(voice: Path | None) -> str:
    if voice is None or not (beside := voice.with_suffix(".txt")).is_file():
        return ""
    try:
        return " ".join(beside.read_text(encoding="utf-8-sig").split())
    except UnicodeDecodeError:
        raise InvalidInput(f"{beside} is not UTF-8 text. Save it as UTF-8, or give --voice-text.") from None


def _report(session: Any, out: Path, seconds: float, rate: int) -> None:
    facts = {"file": str(out), "seconds": seconds, "sample_rate": rate}
    session.result(facts, [f"Wrote {out}: {seconds:.1f} s at {rate / 1000:g} kHz."])
