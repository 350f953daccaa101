"""Books, scripts and styles, spoken by a toy whose level tells which voice it was."""

import shutil
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pysubs2
import pytest
import soundfile

from harness.programs import VOXTUNE
from tests.datasets.rig import wav
from tests.system.toy_voices import reader_folder
from voxtune import Client
from voxtune.errors import InvalidInput, NotFound
from voxtune.rpc import bearer
from voxtune.v1.models_pb2 import NarrateRequest
from voxtune.v1.models_pb2_grpc import ModelServiceStub
from voxtune_common.audio import decode

PHARMACY = Path(__file__).parents[2] / "examples/pharmacy/test"
SCRIPT = """The narrator opens the story here.

[angry] How dare you wake me up so early!
This line is still the same paragraph.
[Bob] I only came to read the meter.
[ann:ANGRY]Then read it and be gone, please.
[default]
And so he read it, and he went.
"""


@pytest.fixture(scope="module")
def voices(stack, tmp_path_factory):
    folder, client = tmp_path_factory.mktemp("voices"), stack.client
    client.import_model(reader_folder(folder / "ann", 0.1), name="Ann")
    client.import_model(reader_folder(folder / "bob", 0.3, 16000), name="Bob")
    (folder / "angry.wav").write_bytes(wav("angry", seconds=2))
    (folder / "angry.txt").write_text("x" * 50)
    stack.run("models", "styles", "add", "Ann", "angry", folder / "angry.wav")
    return folder


def test_a_script_changes_style_and_model_and_its_subtitles_match(stack, voices, tmp_path):
    (tmp_path / "play.txt").write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    stack.run("say", "Ann", "--file", "play.txt", "--out", "play.flac", "--subtitles", "play.srt", folder=tmp_path)
    samples, rate = soundfile.read(tmp_path / "play.flac")
    cues = pysubs2.load(tmp_path / "play.srt")
    assert " ".join(cue.plaintext.replace("\n", " ") for cue in cues).split() == [
        word for word in SCRIPT.replace("]", "] ").split() if not word.startswith("[")
    ]
    middles = [np.median(samples[cue.start * rate // 1000 : cue.end * rate // 1000]) for cue in cues]
    assert (rate, middles) == (16000, pytest.approx([0.1, 0.15, 0.15, 0.3, 0.15, 0.1], abs=0.002))
    assert not samples[(cues[1].start - 600) * rate // 1000 : (cues[1].start - 20) * rate // 1000].any()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["play.flac", "play.srt", "play.txt"]


def test_a_book_that_was_stopped_goes_on_and_ends_as_an_unbroken_one(stack, voices, tmp_path):
    book = " ".join(f"This is sentence {n}, which is {'unsayable' if n == 30 else 'easy'}." for n in range(40))
    with pytest.raises(InvalidInput, match=r"Line 1, at 'This is sentence 30.*A toy cannot"):
        stack.client.narrate("Ann", book, tmp_path / "book.wav")
    (pieces,) = tmp_path.glob(".unfinished-*/pieces")
    pieces.write_bytes(pieces.read_bytes()[:-100])
    with pytest.raises(NotFound):
        stack.client.narrate("Ann", book, tmp_path / "book.wav", style="mistyped")
    book = book.replace("unsayable", "mended").replace("sentence 2,", "sentence two,")
    notices, progress = [], []
    with Client(stack.record.address, stack.record.token, on_notice=notices.append, on_progress=progress.append) as own:
        own.narrate("Ann", book, tmp_path / "book.wav", device="cpu")
    assert notices == ["28 of 40 pieces were kept from an earlier run."]
    assert [each.done for each in progress if each.activity == "speaking"] == [3, *range(30, 41)]
    stack.client.narrate("Ann", book, tmp_path / "whole.wav")
    assert (tmp_path / "book.wav").read_bytes() == (tmp_path / "whole.wav").read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_sentence_that_comes_again_is_sent_again_after_a_cut(stack, voices):
    request = NarrateRequest(
        script="\n\n".join(["It begins here.", *["Yes, that is so."] * 3]), speech={"model": "Ann"}
    )

    def pieces():
        with grpc.insecure_channel(stack.record.address) as channel:
            responses = ModelServiceStub(channel).Narrate(request, metadata=bearer(stack.record.token))
            return [each.piece for each in responses if each.piece.digest]

    digests = [piece.digest for piece in pieces()]
    assert len(set(digests)) == 4
    request.known_digests.extend(digests[:2])
    assert [(piece.digest, piece.takes) for piece in pieces()] == list(zip(digests, [0, 0, 1, 1], strict=True))


@pytest.mark.parametrize("tag", ["[Illustration]", "[Bob:angry]", "[rvc/smoke]"])
def test_an_unknown_tag_is_refused_before_anything_is_spoken(stack, voices, tmp_path, tag):
    script = f"This first line is unsayable.\n\n{tag} A picture of a ship."
    with pytest.raises(InvalidInput, match=r"Line 3 begins with \[.*--plain"):
        stack.client.narrate("Ann", script, tmp_path / "a.wav")
    assert list(tmp_path.iterdir()) == []
    assert stack.client.narrate("Ann", tag, tmp_path / "a.wav", plain=True).seconds == pytest.approx(len(tag) / 20)


def test_say_reads_standard_input_and_hints_at_a_files_name(stack, voices, tmp_path):
    command = [*VOXTUNE, "say", "Ann", "--style", "angry", "--out", tmp_path / "piped", "--format", "mp3"]
    subprocess.run(command, env=stack.environment, input=b"Forty characters are two seconds of it..", check=True)
    assert decode(tmp_path / "piped.mp3").seconds == pytest.approx(2, abs=0.03)
    (tmp_path / "chapter.txt").write_text("Words", encoding="utf-16")
    assert "--file chapter.txt" in stack.run("say", "Ann", "chapter.txt", "--out", "a.opus", folder=tmp_path).stderr
    assert "UTF-8" in stack.error("say", "Ann", "--file", tmp_path / "chapter.txt", "--out", tmp_path / "b.wav")


def test_styles_travel_with_a_model_and_bad_ones_are_refused(stack, voices, tmp_path):
    client = stack.client
    copy = client.import_model(client.download_model_zip("Ann", tmp_path / "ann.zip"), name="Ann's copy")
    assert (copy.styles, [file.path for file in copy.files]) == (client.get_model("Ann").styles, ["reader.toy"])
    assert client.set_style(copy.id, "ANGRY", voices / "angry.wav", "Other words").styles[0].text == "Other words"
    (tmp_path / "long.wav").write_bytes(wav("long", seconds=21))
    for name, recording, cause in (
        ("../up", voices / "angry.wav", "cannot be named"),
        ("long", tmp_path / "long.wav", "1 to 20 s"),
        ("text", voices / "angry.txt", "audio"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            client.set_style(copy.id, name, recording, "Words")
    assert not client.delete_style(copy.id, "angry").styles
    with pytest.raises(NotFound, match="has no style 'angry'"):
        list(client.synthesize(copy.id, "Hello", style="angry"))
    with stack.http() as http:
        asked = {"model": "Ann", "voice": "Angry", "input": "Twenty characters.. ", "response_format": "pcm"}
        level = np.median(np.frombuffer(http.post("/v1/audio/speech", json=asked).content, "<i2")) / 32767
    assert level == pytest.approx(0.15, abs=0.002)


@pytest.mark.slow
def test_check_makes_again_only_the_piece_that_lost_words(stack, tmp_path):
    folder, texts = reader_folder(tmp_path / "real", rate=16000), []
    for row in (PHARMACY / "metadata.csv").read_text().splitlines()[:2]:
        name, text = row.split("|")
        Path(shutil.copy(PHARMACY / name, folder)).with_suffix(".words").write_text(text)
        texts.append(text)
    (tmp_path / "text.txt").write_text("\n\n".join(texts))
    arguments = ("say", folder, "--file", tmp_path / "text.txt", "--seed", 0, "--out", tmp_path / "out.wav", "--json")
    checked = stack.run(*arguments, "--check", "--transcriber", "whisper-tiny")
    assert "1 of 2 pieces were made again" in checked.stderr
    whole = sum(decode(path).seconds for path in folder.glob("*.opus")) + 0.7
    assert decode(tmp_path / "out.wav").seconds == pytest.approx(whole, abs=0.01)
    assert stack.json(*arguments[:-1])["seconds"] < whole - 0.5
