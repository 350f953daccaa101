"""OpenAI's own client, against the shared stack."""

import io

import numpy as np
import openai
import pytest

from tests.training_rig import settings_for
from voxtune.encoding import FORMATS, Encoder
from voxtune.v1.jobs_pb2 import JobSpec
from voxtune_common.audio import decode, resample


def client_for(stack, key=None):
    url, http = f"http://{stack.record.http_address}/v1", openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=url, api_key=key or stack.record.token, max_retries=0, http_client=http)


def heard(data, name, folder):
    if name == "pcm":
        return resample(np.frombuffer(data, "<i2") / np.float32(32768), 24_000, 8000)
    (path := folder / f"speech.{name}").write_bytes(data)
    audio = decode(path)
    return resample(audio.samples, audio.rate, 8000)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_sent_as_it_is_made_and_plays_the_same_tone(name, tmp_path):
    tone = (10_000 * np.sin(2 * np.pi * 440 * np.arange(96_000) / 32_000)).astype("<i2")
    encoder = Encoder(FORMATS[name], 32_000)
    parts = [*(encoder.encode(part.tobytes()) for part in np.split(tone, [50_001])), encoder.finish()]
    samples = heard(b"".join(parts), name, tmp_path)
    assert len(parts[0]) > sum(map(len, parts)) / 5
    assert len(samples) == pytest.approx(24_000, abs=500)
    assert np.abs(np.fft.rfft(samples[8000:16000])).argmax() == 440


def test_refusals_are_openais_errors(stack):
    with pytest.raises(openai.AuthenticationError, match="key is missing or wrong"):
        client_for(stack, "wrong").models.list()
    with pytest.raises(openai.PermissionDeniedError, match="scope read"):
        client_for(stack, "read-key").audio.transcriptions.create(model="any", file=io.BytesIO(b"sound"))
    with pytest.raises(openai.NotFoundError):
        client_for(stack).models.retrieve("tts-1")
    with pytest.raises(openai.BadRequestError, match="'tts-1' is not a model"):
        client_for(stack).audio.speech.create(model="tts-1", voice="alloy", input="Hello.")
    with pytest.raises(openai.BadRequestError, match="response_format"):
        client_for(stack).audio.speech.create(model="tts-1", voice="alloy", input="Hello.", response_format="wma")


@pytest.mark.slow
def test_it_transcribes_in_every_format(stack, speech):
    client, asked = (
        client_for(stack, "inference-key"),
        {"file": speech / "ljspeech/wavs/LJ001-0002.wav", "model": "whisper-tiny"},
    )
    create = client.audio.transcriptions.create
    assert "whisper-tiny" in [model.id for model in client.models.list()]
    text = create(**asked).text
    assert "comparatively modern" in text
    assert create(**asked, response_format="text") == f"{text}\n"
    assert create(**asked, response_format="srt").startswith("1\n00:00:00,")
    assert create(**asked, response_format="vtt").startswith("WEBVTT\n\n00:00:00.")
    verbose = create(**asked, response_format="verbose_json", timestamp_granularities=["word"])
    type(verbose).model_validate(verbose.to_dict())
    assert [word.word for word in verbose.words] == verbose.text.split()
    assert 0 <= verbose.words[0].start < verbose.words[-1].start < verbose.words[-1].end <= 2
    assert "".join(event.delta for event in create(**asked, stream=True) if event.type.endswith("delta")) == text
    with pytest.raises(openai.BadRequestError):
        create(model="whisper-tiny", file=io.BytesIO(b"no sound"))


@pytest.mark.slow
def test_it_speaks_with_a_model_that_is_named_as_the_model_or_the_voice(stack, babble, two_stage_job, tmp_path):
    settings = settings_for("f5", {"steps": 1, "speech_score_clips": 0})
    spec = JobSpec(trainer="f5", base="smoke", training_sets=[{"dataset_id": babble}], settings=settings)
    model_id = stack.client.update_model(
        stack.finished(stack.client.create_job(spec).id).model_id, name="our/narrator"
    ).id
    client, chunks = client_for(stack), list(stack.client.synthesize(model_id, "Hello.", seed=1))
    wanted = resample(
        np.frombuffer(b"".join(c.pcm for c in chunks), "<i2") / np.float32(32768), chunks[0].sample_rate, 8000
    )
    assert client.models.retrieve("our/narrator").id == model_id

    def spoken(name, model="our/narrator", voice="alloy"):
        speech = client.audio.speech.create(
            model=model, voice=voice, input="Hello.", response_format=name, extra_body={"seed": 1}
        )
        return heard(speech.content, name, tmp_path)

    for samples in (spoken("wav"), spoken("flac", model=model_id), spoken("pcm", model="tts-1", voice="our/narrator")):
        np.testing.assert_allclose(samples, wanted, atol=1e-3)
    for name in ("mp3", "opus"):
        assert len(spoken(name)) == pytest.approx(len(wanted), abs=500)
    before = stack.client.get_model(two_stage_job.model_id)
    stack.client.update_model(before.id, name="our/narrator")
    with pytest.raises(openai.BadRequestError, match="2 models are named"):
        client.models.retrieve("our/narrator")
    assert len(spoken("wav")) == len(wanted)
    stack.client.update_model(before.id, name=before.name)
