"""The README and the guides, followed as they are written. The team's guide is in tests/deploy."""

import json
import shlex
import shutil
import subprocess
import zipfile

import pytest
import soundfile

from tests.manual import CHECKOUT, GUIDES, README, blocks, follow

pytestmark = pytest.mark.slow

PHARMACY = CHECKOUT / "examples/pharmacy/test"
# One voice's.
SENTENCES = dict(row.split("|") for row in (PHARMACY / "metadata.csv").read_text().splitlines() if "-john" in row)


def recipe_of(target):
    """What `make` runs once Voxtune is installed."""
    lines = subprocess.check_output(["make", "--silent", "--dry-run", target], cwd=CHECKOUT, text=True).splitlines()
    return shlex.split(lines[-1])[1:]


def write_clips(folder):
    """Returns each one's text by its name."""
    folder.mkdir(parents=True)
    texts = {name.replace(".opus", ".wav"): text for name, text in SENTENCES.items()}
    for name in texts:
        soundfile.write(folder / name, *soundfile.read((PHARMACY / name).with_suffix(".opus")))
    return texts


def readers_home(folder):
    texts = write_clips(folder / "recordings")
    (folder / "recordings/metadata.csv").write_text("".join(f"{name}|{text}\n" for name, text in texts.items()))
    shutil.copy(folder / "recordings/01-john.wav", folder / "speech.wav")
    return folder


def has_sound(*paths):
    return all(soundfile.info(path).duration > 0.1 for path in paths)


@pytest.fixture(scope="module")
def after_the_readme(stack, tmp_path_factory):
    """`make test` is what runs the tests, and `make demo` has its own."""
    first, *others = blocks(README)
    assert [shlex.split(line, comments=True) for line in first.splitlines()] == [
        ["make", target] for target in ("studio", "demo", "test")
    ]
    home = readers_home(tmp_path_factory.mktemp("reader"))
    follow([f"voxtune {shlex.join(recipe_of('studio'))}\n", *others], home, stack.environment)
    return home


def test_the_demo_halves_the_errors_on_sentences_that_it_never_trained_on(stack, tmp_path):
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")

    job = json.loads(stack.run(*recipe_of("demo"), "--json", folder=tmp_path).stdout)
    assert job["best"]["wer"] < job["baseline"]["wer"] / 2


def test_the_readme_opens_the_studio_and_makes_a_model_of_each_trainer(after_the_readme):
    assert "What do you want to make?" in (after_the_readme / "studio.html").read_text()
    assert len([*after_the_readme.glob("*/report.html")]) == 4
    assert has_sound(*(after_the_readme / name for name in ("f5.wav", "sovits.wav", "converted.wav")))


def test_cloning_a_voice(stack, tmp_path):
    (readers_home(tmp_path) / "recordings/metadata.csv").unlink()
    (tmp_path / "chapter.txt").write_text("It was late. Nobody came.\n")

    printed = follow(blocks(GUIDES / "clone-a-voice.md"), tmp_path, stack.environment)

    assert "this morning" in printed
    assert "The right words." in [clip.text for clip in stack.client.list_clips("ann-checked")]
    assert has_sound(*(tmp_path / name for name in ("clip.flac", "hello.wav", "converted.wav", "chapter.mp3")))
    assert all((tmp_path / name / "gpt.ckpt").is_file() for name in ("my-voice", "earlier", "longer"))
    assert "Nobody came." in (tmp_path / "chapter.srt").read_text()
    assert "sovits.pth" in " ".join(zipfile.ZipFile(tmp_path / "my-voice.zip").namelist())


def test_adapting_a_recogniser(stack, tmp_path):
    follow(blocks(GUIDES / "adapt-a-recogniser.md"), tmp_path, stack.environment)

    assert (tmp_path / "my-recogniser/ctranslate2/model.bin").is_file()
    assert len([*tmp_path.glob("tried/*/report.html")]) == 2


def test_switching_tools(stack, after_the_readme, tmp_path):
    """The README's models stand for the tools' own, under the names that those give their files."""
    options = ["--base", "smoke", "--steps", 1, "--set", "export_pair=true", "--out", tmp_path / "pair"]
    stack.run("train", "rvc", after_the_readme / "recordings", *options)
    theirs = {
        "Applio/logs/ann/ann_200e_11000s.pth": tmp_path / "pair/voice.pth",
        "Applio/logs/ann/ann.index": tmp_path / "pair/voice.index",
        "Applio/logs/ann/G_2333333.pth": tmp_path / "pair/G_voice.pth",
        "Applio/logs/ann/D_2333333.pth": tmp_path / "pair/D_voice.pth",
        "GPT-SoVITS/GPT_weights_v2Pro/ann-e15.ckpt": after_the_readme / "my-sovits/gpt.ckpt",
        "GPT-SoVITS/SoVITS_weights_v2Pro/ann_e8_s200.pth": after_the_readme / "my-sovits/sovits.pth",
        "F5-TTS/data/ann_pinyin/vocab.txt": after_the_readme / "my-f5/vocab.txt",
        "speech.wav": after_the_readme / "speech.wav",
    }
    for path, source in theirs.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / path)
    write_f5_checkpoint(after_the_readme / "my-f5/model.safetensors", tmp_path / "F5-TTS/ckpts/ann/model_last.pt")
    write_clips(tmp_path / "Applio/assets/datasets/ann")
    texts = write_clips(tmp_path / "GPT-SoVITS/output/slicer_opt")
    (listing := tmp_path / "GPT-SoVITS/output/asr_opt/slicer_opt.list").parent.mkdir()
    listing.write_text("".join(f"D:\\GSV\\output\\slicer_opt\\{name}|slicer_opt|EN|{texts[name]}\n" for name in texts))
    write_clips((project := tmp_path / "F5-TTS/data/ann_pinyin") / "wavs")
    rows = "".join(f"{name.removesuffix('.wav')}|{text}\n" for name, text in texts.items())
    (project / "metadata.csv").write_text(rows, encoding="utf-8-sig")
    (project / "duration.json").write_text(json.dumps({"duration": [2.5] * len(texts)}))

    follow(blocks(GUIDES / "switch-tools.md"), tmp_path, stack.environment)

    assert has_sound(*(tmp_path / name for name in ("converted.wav", "sovits.wav", "f5.wav")))
    assert {"ann-2.pth", "ann-2.index"} <= {path.name for path in (tmp_path / "Applio/logs/ann-2").iterdir()}
    assert stack.client.get_dataset("ann-slices").summary.transcribed_count == len(texts)
    assert "f5-tts_infer-cli" in (tmp_path / "ann-f5-2/README.md").read_text()


def write_f5_checkpoint(exported, path):
    import torch
    from safetensors.torch import load_file

    path.parent.mkdir(parents=True)
    torch.save({"ema_model_state_dict": load_file(exported)}, path)
