import subprocess
import sys

import pytest

from voxtune_common.corpus.languages import is_known_language, language_code, looks_like_language
from voxtune_funasr.whisper.plan import LANGUAGES as WHISPER_CODES


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("en", ["en", "EN", " en-US ", "en_GB", "English", "en.", "ｅｎ"]),
        ("zh", ["zh-CN", "<|zh|>", "zh-Hant-TW", "cmn", "all_zh", "中文"]),
        ("yue", ["Yue", "zh-yue", "zh-HK", "yue-Hant-HK", "auto_yue"]),
        ("ja", ["JP", "ja-JP"]),
        ("pt", ["pt_BR", "Portuguese"]),
        ("sw", ["sw-KE", "swh_Latn", "Swahili"]),
        ("nl", ["Dutch", "nld", "dut", "Nederlands", "Flemish"]),
        ("tr", ["Turkish", "tur", "Türkçe"]),
        ("de", ["deu", "ger", "German", "Deutsch", "German (Austria)", "german_de"]),
        ("zh", ["Chinese (Simplified)", "Mandarin", "Mandarin Chinese", "zho", "chi", "cn", "普通话", "cmn-Hans-CN"]),
        ("yue", ["Cantonese", "Chinese (Cantonese)", "粤语", "粵語", "all_yue"]),
        ("ja", ["Japanese", "jpn", "日文", "日本語"]),
        ("ko", ["Korean", "kr", "kor", "韩文", "한국어"]),
        ("jw", ["jw", "jv", "jav", "Javanese"]),
        ("tl", ["tl", "tgl", "fil", "Tagalog", "Filipino"]),
        ("no", ["no", "nb-NO", "nob", "Norwegian", "Norwegian Bokmål"]),
        ("nn", ["nno", "Norwegian Nynorsk"]),
        ("ar", ["Arabic", "arb"]),
        ("ast", ["ast", "Asturian"]),
        ("", ["", " ", "auto", "und", "mul"]),
    ],
)
def test_a_language_has_one_code_however_it_is_written(code, spellings):
    assert {language_code(spelling) for spelling in spellings} == {code}


def test_whispers_codes_stay_as_they_are():
    assert all(language_code(f"<|{code}|>") == code and is_known_language(code) for code in WHISPER_CODES)


@pytest.mark.parametrize(
    "written", ["Germany", "Sichuan", "English teacher", "xx", "n/a", "12", "\ud800", "a\0b", "x" * 100_000]
)
def test_what_names_no_language_is_not_taken_for_one(written):
    assert not is_known_language(language_code(written))
    assert not looks_like_language(written)


def test_no_language_at_all_is_no_fault():
    assert is_known_language("")


def test_a_column_of_languages_is_told_from_one_of_speakers():
    languages = "auto EN zh JP all_zh auto_yue eng chi es-419 英文 韩文 日本語 nl tr-TR deu pol Dutch Türkçe Cantonese"
    speakers = "ann bob ben dan tom li ron sam p225 Maria Anna Frances kim lee my_voice id_001 mr_smith und"
    assert [cell for cell in languages.split() if not looks_like_language(cell)] == []
    assert [cell for cell in ["", *speakers.split()] if looks_like_language(cell)] == []


def test_plain_codes_need_no_library():
    program = (
        "import sys; from voxtune_common.corpus.languages import language_code;"
        "[language_code(code) for code in ('', 'auto', 'en', 'pt-BR', 'yue', '<|haw|>')];"
        "assert not {'langcodes', 'language_data'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
