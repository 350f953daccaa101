"""Finds what a transcript holds besides spoken words: times, tags, captions of sounds and pronunciation marks."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from voxtune_common.corpus.text import clean_text

TIMES, TAGS, CAPTIONS, PRONUNCIATION = "times", "tags", "captions of sounds or speakers", "pronunciation marks"

HAN = "\u3005\u3400-\u9fff"
CJK = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
KANA, KATAKANA = "\u3041-\u30ff", "\u30a1-\u30ff"
CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
MOMENT = rf"(?:{CLOCK}|\d{{1,6}}\.\d{{1,6}}s?)"
# A clock time alone may be spoken, so it counts only in brackets, with a fraction, or at one end of an arrow.
TIME = re.compile(
    rf"(?:^|[\[(] ?){MOMENT} ?--?> ?{MOMENT} ?[\])]?|(?:{MOMENT} ?--> ?{MOMENT}|{CLOCK} ?-> ?{CLOCK})"
    # Within a sentence, "(3:16)" may be a verse or a score.
    rf"|(?:[\[<]|^\(|\((?=0)){CLOCK}(?: ?[-–] ?{CLOCK})?[\])>]|<\|\d{{1,6}}\.\d+\|>"
)
BARE_TIME = re.compile(r"(?<![\d:])[\d:]*\d:\d\d[.,]\d{3}\b|(?<![\w:])00:\d\d:\d\d(?![\w:])")
ELEMENTS = "b|i|u|s|p|br|em|strong|span|div|font|sub|sup|ruby|speak|voice|break|prosody|emphasis|say-as|phoneme|lang"
TAG = re.compile(
    rf"<rt>[^<]{{0,100}}</rt>|</?(?:{ELEMENTS})(?: +[\w:-]+=[^<>]{{0,300}})? ?/?>"
    rf"|<\|[\w-]{{1,40}}\|>|\{{\\[^{{}}]{{0,300}}\}}",
    re.I,
)
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{2,6}|#x[0-9a-f]{2,5});", re.I)
# As GigaSpeech writes them.
PUNCTUATION = {"COMMA": ",", "PERIOD": ".", "QUESTIONMARK": "?", "EXCLAMATIONPOINT": "!"}
SPELLED_PUNCTUATION = re.compile(rf" ?<({'|'.join(PUNCTUATION)})>")

BRACKETED = re.compile(
    r"\[[^\[\]]{1,200}\]:?|【[^【】]{1,200}】|<[^\s<>][^<>]{0,40}(?<! )>|\{[^{}]{1,200}\}"
    r"|\([^()]{1,200}\)|（[^（）]{1,200}）|\*[^\s*][^*]{0,40}\*"
)
SOUND = re.compile(
    r"(?<![a-z])(?:(?:laugh|cough|sigh|breath|chuckl|giggl|gasp|groan|sniff|whisper|cheer|clap)(?:s|e|es|ing|ter)?"
    r"|applause|music|noise|silence|sil|unk|spn|inaudible|unintelligible|indistinct|crosstalk|blank_audio|clears throat"
    r"|pause)(?![a-z])|^.(?:笑声?|拍手|音楽|音乐|掌声|咳嗽?|웃음|음악|박수).$",
    re.I,
)
# A parenthesis with a word for a sound is still taken as spoken if it is longer than this.
MOST_WORDS_IN_A_CAPTION = 3
MUSIC = re.compile("[♪♫♬]+")
CHANGE_OF_SPEAKER = re.compile(r">>+|(?:^|(?<=[.?!…。？！] ))[-–] ?(?=[^\W\d]|[\[(])")
SECOND_DASH = re.compile(r"(?<= )[-–] ?(?=[A-Z])")
SECOND_SPEAKER = re.compile(r"(?<=[.?!…>-] )(?:[A-Z]{3,20}(?: [A-Z\d]{1,20})?): ")
# "(the music)" is part of its sentence.
SPOKEN_ASIDE = re.compile(r".(?:the|a|an|of|and|or|my|his|her|its|their|that|this|with|no|not) ", re.I)
SENTENCE_END = re.compile(rf"(?:^|[.?!…\"”\]>)]|[{CJK}]) ?$")

PROSODY = re.compile(rf"(?<=[{CJK}”’…])#[1-4](?!\d)")
PINYIN = re.compile(r"(?<![a-zA-Z\d])(?:[zcs]h|[b-df-hj-np-tw-z])?[aeiouvü]{1,3}(?:ng?)?r?[1-5](?![a-zA-Z\d])")
FURIGANA = re.compile(rf"(?<=[{HAN}])[(（《][{KANA}]{{1,20}}[)）》]")
KATAKANA_READING = re.compile(rf"(?<=[{CJK}]),[{KATAKANA}][{KATAKANA}、。？！「」…]{{2,}}$")
ARPABET = re.compile(r"\b(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]\b")
IPA = re.compile("[ˈˌ]")
HAN_CHARACTER = re.compile(f"[{HAN}]")
SPACE_IN_CJK = re.compile(rf"(?<=[{CJK}]) +(?=[{CJK}])")
SPACE_BEFORE_PUNCTUATION = re.compile(r" +(?=[,.](?: |$))")
# Most texts are like this, and need none of the other patterns.
PLAIN = re.compile(r"[A-Za-z ,.!?'\"]*")
WORD_CHARACTER = re.compile(r"\w")


@dataclass
class Spoken:
    text: str
    # The first example of each sort of thing that was taken out.
    removed: dict[str, str] = field(default_factory=dict)
    # Brackets that were left in, since their words may well be spoken.
    doubtful: str = ""
    # Whether the words are spelled as sounds, from which they cannot be had back.
    phonetic: bool = False

    def replace(self, sort: str, pattern: re.Pattern[str], by: Callable[[re.Match[str]], str] = lambda _: " ") -> None:
        def noted(match: re.Match[str]) -> str:
            if (replacement := by(match)) != match[0]:
                self.removed.setdefault(sort, match[0].strip())
            return replacement

        if (text := pattern.sub(noted, self.text)) != self.text:
            self.text = clean_text(text)


def spoken_words(text: str, in_subtitles: bool) -> Spoken:
    """Subtitles put much in brackets that nobody says. In other transcripts, such words are often an editor's."""
    spoken = Spoken(text)
    if PLAIN.fullmatch(text):
        return spoken
    spoken.replace(TAGS, ENTITY, lambda match: html.unescape(match[0]))
    spoken.replace(TIMES, TIME)
    spoken.replace(TIMES, BARE_TIME)
    spoken.replace(TAGS, SPELLED_PUNCTUATION, lambda match: PUNCTUATION[match[1]])
    spoken.replace(TAGS, TAG, lambda match: " " * match[0].lower().startswith(("<br", "<p>", "</p>", "<|")))
    _remove_pronunciation(spoken)
    if in_subtitles:
        spoken.replace(CAPTIONS, MUSIC)
        spoken.replace(CAPTIONS, SECOND_SPEAKER)
        if spoken.text.startswith(("-", "–")):
            spoken.replace(CAPTIONS, SECOND_DASH)
        spoken.replace(CAPTIONS, CHANGE_OF_SPEAKER)
    spoken.replace(CAPTIONS, BRACKETED, lambda match: _bracketed(spoken, match, in_subtitles))
    if spoken.removed:
        spoken.text = SPACE_BEFORE_PUNCTUATION.sub("", spoken.text) if WORD_CHARACTER.search(spoken.text) else ""
    if PRONUNCIATION in spoken.removed:
        spoken.text = SPACE_IN_CJK.sub("", spoken.text)
    return spoken


def is_pinyin(text: str) -> bool:
    syllables = len(PINYIN.findall(text))
    return syllables > 1 and 4 * syllables >= 3 * len(text.split()) and not HAN_CHARACTER.search(text)


def _remove_pronunciation(spoken: Spoken) -> None:
    for pattern in (PROSODY, FURIGANA):
        spoken.replace(PRONUNCIATION, pattern, lambda _: "")
    # A reading is hardly shorter than the sentence that it spells.
    spoken.replace(PRONUNCIATION, KATAKANA_READING, lambda match: match[0] * (len(match[0]) < 0.9 * match.start()))
    # A syllable for each character, or nearly. One alone among many is a name, such as that of a car.
    if 0 < 2 * len(HAN_CHARACTER.findall(spoken.text)) <= 3 * len(PINYIN.findall(spoken.text)):
        spoken.replace(PRONUNCIATION, PINYIN)
    text = spoken.text
    spoken.phonetic = is_pinyin(text) or len(ARPABET.findall(text)) > 1 or len(IPA.findall(text)) > 1


def _bracketed(spoken: Spoken, match: re.Match[str], in_subtitles: bool) -> str:
    found, leads, ends = match[0], match.start() == 0, match.end() == len(match.string)
    before, after = match.string[max(0, match.start() - 2) : match.start()], match.string[match.end() :][:2]
    names_a_sound = bool(SOUND.search(found)) and len(found.split()) <= MOST_WORDS_IN_A_CAPTION
    if found[0] in "(（*":
        is_caption = in_subtitles and found[0] != "*" and (leads or (found.isupper() and ends))
        return " " if is_caption or (names_a_sound and not SPOKEN_ASIDE.match(found)) else found
    begins_a_word = found[0] == "[" and len(found) <= 4 and after[:1].islower()
    outside_the_sentence = (leads and not after.strip()[:1].islower()) or (ends and SENTENCE_END.search(before))
    is_tag = (found[0] == "<" and (leads or ends)) or (found[0] == "[" and outside_the_sentence)
    if names_a_sound or is_tag or (in_subtitles and not begins_a_word):
        return " "
    spoken.doubtful = spoken.doubtful or found
    return found
