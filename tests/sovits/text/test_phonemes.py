import json
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.errors import InvalidInput
from voxtune_sovits.text.languages import EXTRAS, Language, NothingToSay
from voxtune_sovits.text.phonemes import phonemize, phonemize_sentence


def installed(language):
    for module in EXTRAS[Language(language)][1]:
        if find_spec(module) is None:
            pytest.skip(f"{module} is not installed")
    return language


@pytest.mark.reference
def test_sentences_match_upstream(reference):
    sentences = json.loads((reference / "sovits" / "text.json").read_text(encoding="utf-8"))
    assert sentences
    for sentence in sentences:
        for variant in sentence.keys() - {"language", "text"}:
            expected = sentence[variant]
            # GPT-SoVITS adds "a.m." to a time that has none, and we say only what is written.
            text = sentence["text"].replace("7:45", "seven forty-five a.m.")
            phonemes = phonemize(text, sentence["language"], variant[:2])
            (span,) = phonemes.spans
            assert (span.text, " ".join(span.symbols)) == (expected["normalised"], expected["phonemes"])
            assert list(phonemes.ids) == expected["ids"]
            assert (span.word2ph and list(span.word2ph)) == expected["word2ph"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "version", "text", "symbols"),
    [
        ("ja", "v2", "こんにちは。", "k o [ N n i ch i w a ."),
        ("ja", "v1", "こんにちは。", "k o UNK N n i ch i w a ."),
        ("ja", "v2", "箸を使う、雨です", "h a ] sh i o UNK ts u [ k a u , a ] m e d e s u"),
        ("ko", "v2", "같이 먹는다", "ㄱ ㅏ ㅊ ㅣ 空 ㅁ ㅓ ㅇ ㄴ ㅡ ㄴ ㄷ ㅏ ."),
        ("ko", "v2", "사과 3개!", "ㅅ ㅏ ㄱ ㅗ ㅏ 空 ㅅ ㅔ ㄱ ㅐ !"),
        ("ko", "v2", "2.7", "ㅇ ㅣ ㅈ ㅓ ㅁ ㅊ ㅣ ㄹ ."),
        ("ko", "v2", "산 위", "ㅅ ㅏ ㄴ 空 ㅇ ㅜ ㅣ ."),
        ("ko", "v2", "닭털", "ㄷ ㅏ ㄱ ㅌ ㅓ ㄹ ."),
        ("yue", "v2", "我唔食飯。", "Yng Yo5 Ym Ym4 Ys Yik6 Yf Yaan6 ."),
        ("yue", "v2", "五個愛", "Yng Yg5 Yg Yo3 Yoi Yi3"),
    ],
)
def test_other_languages_use_their_own_symbols(language, version, text, symbols):
    assert " ".join(phonemize(text, installed(language), version).symbols) == symbols


def test_mixed_text_gives_bert_only_its_mandarin():
    spans = phonemize("我爱music。", "zh-CN", "v2").spans
    assert [(span.language, span.text, " ".join(span.symbols), span.word2ph) for span in spans] == [
        ("zh", "我爱", "w o3 AA ai4", (2, 2)),
        ("en", "music.", "M Y UW1 Z IH0 K .", None),
    ]


def test_long_mandarin_is_cut_to_what_bert_can_read():
    assert [len(span.text) for span in phonemize("今天下雨，" * 110, "zh", "v2").spans] == [510, 40]


@pytest.mark.parametrize(
    ("text", "symbols"),
    [("Hello there", "HH AH0 L OW1 DH EH1 R ."), ("“Hello there!”", "HH AH0 L OW1 DH EH1 R !"), ("好", ". h ao3 .")],
)
def test_sentence_is_closed_and_a_short_one_is_led_by_a_stop(text, symbols):
    assert " ".join(phonemize_sentence(text, "", "v2").symbols) == symbols


@pytest.mark.parametrize("language", ["", "en", "zh"])
@pytest.mark.parametrize("text", ["", "  ", "?!", "🙂"])
def test_text_without_words_is_refused(text, language):
    with pytest.raises(NothingToSay, match="nothing to pronounce"):
        phonemize(text, language, "v2")


def test_v1_refuses_korean_whatever_the_tag():
    with pytest.raises(InvalidInput, match="no symbols for Korean"):
        phonemize("안녕", "en", "v1")


@pytest.mark.parametrize(
    "language", ["en", "zh", *(pytest.param(tag, marks=pytest.mark.slow) for tag in ("ja", "ko", "yue"))]
)
@given(data=st.data())
def test_any_text_is_read_or_refused_with_a_reason(language, data):
    words = {"ja": "あっンーを々東", "ko": "값을의ㄱㅏ"}.get(installed(language), "一不儿个好了々嗯")
    text = data.draw(st.text(st.sampled_from(words + "aAsM012 .,:/-'%$~^。\n") | st.characters(max_codepoint=0x2FF)))
    with suppress(InvalidInput):
        phonemes = phonemize(text, language, "v2")
        assert len(phonemes.ids) == len(phonemes.symbols) > 0
        for span in phonemes.spans:
            if span.language == "zh":
                assert (len(span.word2ph), sum(span.word2ph)) == (len(span.text), len(span.symbols))


@pytest.mark.slow
def test_english_and_chinese_need_neither_torch_nor_a_library_that_downloads():
    program = (
        "import sys\n"
        "from voxtune_sovits.text.phonemes import phonemize\n"
        "phonemize('They record flimbers 你好', '', 'v2')\n"
        "print(sorted({'torch', 'nltk', 'g2p_en'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
