import pytest

from voxtune.errors import InvalidInput
from voxtune_sovits.text.chinese import pronounce, split_syllable
from voxtune_sovits.text.chinese_normalising import normalise_mandarin
from voxtune_sovits.text.phonemes import phonemize
from voxtune_sovits.text.symbols import symbol_ids


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("2个人在2月得了第2名", "两个人在二月得了第二名"),
        ("1,200台卖¥350", "一千二百台卖三百五十元"),
        ("8:30出发，走3~5km", "八点半出发,走三至五千米"),
        ("版本1.2.3厚10mm", "版本一点二点三厚十毫米"),
        ("5-2=3", "五减二等于三"),
        ("《書》：好～", "书,好…"),
        ("二〇二四年...", "二零二四年…"),
        ("价格是1250，共1,234", "价格是一千二百五十,共一千二百三十四"),
        ("10000000人有2000元", "一千万人有两千元"),
        ("98年出生，工作了30年", "九八年出生,工作了三十年"),
        ("1990-1995年的5000年历史", "一九九零至一九九五年的五千年历史"),
        ("下午2:30比分3:2", "下午两点半比分三比二"),
        ("歼-20在-5度是-3.5", "歼二十在零下五度是负三点五"),
        ("2-3个占50%-60%", "两到三个占百分之五十到百分之六十"),
        ("拨打110或13812345678", "拨打幺幺零或幺三八幺二三四五六七八"),
        ("温度-5度，5度-10度", "温度零下五度,五度到十度"),
        ("手机2999元，房间120平方米", "手机两千九百九十九元,房间一百二十平方米"),
        ("300大学生比例为1:10", "三百大学生比例为一比十"),
        ("有2000年历史，到了1990年", "有两千年历史,到了一九九零年"),
        ("参加了2008年的会，致电10086人工台", "参加了二零零八年的会,致电幺零零八六人工台"),
        ("2008/08的1/2≥0", "二零零八年八月的二分之一大于等于零"),
    ],
)
def test_text_is_spelled_as_it_is_spoken(written, spoken):
    assert normalise_mandarin(written) == spoken


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("你好", "n i2 h ao3"),
        ("不是,一天", "b u2 sh ir4 , y i4 t ian1"),
        ("家里", "j ia1 l i5"),
        ("四月去演", "s i04 y ve4 q v4 y En3"),
        ("一会儿", "y i2 h ui4 EE er4"),
        ("女儿", "n v3 EE er2"),
    ],
)
def test_tones_change_with_their_neighbours(text, symbols):
    assert [symbol for syllable in pronounce(text, erhua=True) for symbol in syllable] == symbols.split()


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("我用GPT-4写", "我用|G P T|四写"),
        ("GPT-2只会写", "G P T|二只会写"),
        ("用Qwen2.5和RTX 4090跑", "用|Qwen two point five|和|R T X|四零九零跑"),
        ("融资$1.5M或RMB 2万", "融资一百五十万美元或两万元"),
        ("吃5mg跑10km/h", "吃五毫克跑十千米每小时"),
    ],
)
@pytest.mark.parametrize("tag", ["", "zh"])
def test_numbers_among_latin_letters_are_read_with_them(written, spoken, tag):
    assert "|".join(span.text for span in phonemize(written, tag, "v2").spans) == spoken


@pytest.mark.parametrize(
    ("text", "character", "symbols"),
    [
        ("这条路很长", "长", "ch ang2"),
        ("孩子长了一岁", "长", "zh ang3"),
        ("请把音量调低", "调", "t iao2"),
        ("这段需要重写", "重", "ch ong2"),
        ("我们重视他", "重", "zh ong4"),
        ("他背着书包", "背", "b ei1"),
        ("爷爷种了一棵树", "种", "zh ong4"),
        ("他高兴地说", "地", "d e5"),
        ("他还没还钱", "还钱", "h uan2"),
        ("我还不了解他", "还", "h ai2"),
        ("他还不起床", "还", "h ai2"),
        ("我还不起", "还", "h uan2"),
        ("这块地很大", "地", "d i5"),
        ("他买地建房", "地", "d i5"),
        ("这条河全长三百公里", "长", "ch ang2"),
        # No phrase and no rule decides these, and the usual reading is wrong, so they take the model.
        ("他被选为主席", "为", "w ei2"),
        ("这个村面积为三平方公里", "为", "w ei2"),
    ],
)
def test_a_character_with_several_readings_gets_that_of_its_context(text, character, symbols):
    assert " ".join(pronounce(text, erhua=True)[text.index(character)]) == symbols


def test_every_character_that_the_model_knows_gets_symbols():
    from g2pM import G2pM

    polyphones = "".join(character for character, readings in G2pM().cedict.items() if len(readings) > 1)
    text = normalise_mandarin(polyphones)
    assert len(syllables := pronounce(text, erhua=True)) == len(text) > 500
    assert {symbol for syllable in syllables for symbol in syllable} <= symbol_ids("v1").keys()


def test_stammer_keeps_a_syllable_for_every_character():
    assert [initial for initial, _ in pronounce("不不不不行", erhua=True)] == ["b", "b", "b", "b", "x"]


def test_character_without_a_reading_is_named():
    with pytest.raises(InvalidInput, match="兙"):
        pronounce("一兙", erhua=True)


def test_every_reading_in_the_dictionary_has_symbols():
    from pypinyin.contrib.tone_convert import to_tone3
    from pypinyin.pinyin_dict import pinyin_dict

    for reading in {readings.split(",")[0] for readings in pinyin_dict.values()}:
        syllable = to_tone3(reading, neutral_tone_with_five=True)
        assert set(split_syllable(syllable)) <= symbol_ids("v1").keys(), syllable
