"""Finds the numbers, sums of money, dates and measures in English text, and words each as a person reads it."""

import re
from collections.abc import Callable

from voxtune_sovits.text.english_numbers import amount, digit_by_digit, in_pairs, ordinal, quantity

Rewrites = list[tuple[str, str | Callable[[re.Match[str]], str]]]

OPERATORS = {"+": "plus", "-": "minus", "×": "times", "*": "times", "÷": "divided by", "=": "equals"}
OPERATORS |= {"≤": "is at most", "≥": "is at least", "<": "is less than", ">": "is greater than"}


def _regular(entries: str) -> dict[str, tuple[str, str]]:
    return {sign: (name, name + "s") for sign, name in (entry.split(":") for entry in entries.split())}


# The words for one and for several.
UNITS = {
    "km/h": ("kilometer per hour", "kilometers per hour"),
    "m/s": ("meter per second", "meters per second"),
    "mph": ("mile per hour", "miles per hour"),
    "kWh": ("kilowatt hour", "kilowatt hours"),
    "°C": ("degree celsius", "degrees celsius"),
    "°F": ("degree fahrenheit", "degrees fahrenheit"),
    "ft": ("foot", "feet"),
    **{f"{sign}Hz": (f"{name}hertz",) * 2 for sign, name in {"": "", "k": "kilo", "M": "mega", "G": "giga"}.items()},
} | _regular(
    "μm:micrometer km:kilometer cm:centimeter mm:millimeter kg:kilogram mg:milligram lbs:pound lb:pound oz:ounce "
    "ml:milliliter mL:milliliter tbsp:tablespoon tsp:teaspoon hrs:hour hr:hour min:minute ms:millisecond dB:decibel "
    "kW:kilowatt KB:kilobyte kB:kilobyte MB:megabyte GB:gigabyte TB:terabyte °:degree ¢:cent m:meter g:gram L:liter "
    "h:hour s:second "
)
POWERS = {"2": ("square", "squared"), "3": ("cubic", "cubed")}
CENTS = ("cent", "cents")
# The words for the whole coin and for its hundredth.
CURRENCIES = {
    "$": (("dollar", "dollars"), CENTS),
    "€": (("euro", "euros"), CENTS),
    "£": (("pound", "pounds"), ("penny", "pence")),
    "₹": (("rupee", "rupees"), ("paisa", "paise")),
    "¥": (("yen", "yen"), None),
    "₩": (("won", "won"), None),
}
CURRENCY_CODES = {"USD": "$", "EUR": "€", "GBP": "£", "INR": "₹", "JPY": "¥"}
SCALES = {"k": "thousand", "m": "million", "mm": "million", "mn": "million", "b": "billion", "bn": "billion"}
SCALES |= {"t": "trillion", "tn": "trillion"}
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
# Any other number below the line makes a date or a name, as in 9/11.
DENOMINATORS = {*range(2, 11), 12, 16, 20, 32, 64, 100, 1000}
ROMAN = {"I": 1, "V": 5, "X": 10}
MONARCHS = "Henry|Edward|George|Charles|Louis|Elizabeth|Richard|James|William|Philip|Paul|Pius|Leo|Benedict|Napoleon"

BEFORE_DECADE = "the|my|your|his|her|our|their|early|mid|late|and"
AFTER_DECADE = (
    r",? (?:and |or )?(?:[2-9]0s|\w+ties)\b| (?:music|rock|pop|songs?|hits?|films?|movies?|style|fashion|kids?)\b"
)
LEAD_ENDS = " -'"
NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
AMOUNT = rf"(?P<amount>{NUMBER})"
SIGN = f"(?P<sign>[{''.join(CURRENCIES)}])"
SCALE = rf"(?i:{'|'.join(SCALES)}|[ -](?:thousand|[mb]illion|trillion))\b"
MONTH = "|".join(f"{name}|{name[:3]}" for name in MONTHS) + "|Sept"
DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])"
PLURAL = r" (?:people|men|women|children|feet|staff|percent|(?!(?:wa|ha|i|a|thi|it|hi|doe)s\b)[a-z]+[^\Wsu]s)\b"
BEFORE_YEAR = re.compile(rf"(?i)\b(?:in|since|until|by|from|during|before|after|the|year|circa|{MONTH}),? $")
BEFORE_CODE = re.compile(r"(?i)\b(?:call|dial|code|zip|pin|extension|ext)(?: is)?[.:]? $")
BEFORE_TIME = re.compile(r"(?i)\b(?:at|by|from|to|until|till|before|after|around|is|it's) $")
STATE = re.compile(r", [A-Z]{2} $")
# A product, as in RTX 4090, or a place, as in room 1204.
BEFORE_LABEL = re.compile(r"(?:[A-Z]{2}|\b(?i:room|flight|suite)) $")


def counted(written: str, names: tuple[str, str]) -> str:
    return f"{amount(written)} {names[written != '1']}"


def scale_word(written: str) -> str:
    written = written.strip(" -").lower()
    return SCALES.get(written, written)


def money(match: re.Match[str]) -> str:
    (major, minor), parts = CURRENCIES[match["sign"]], match.groupdict()
    # In "a $5 bill" the sum describes a noun.
    if re.search(r"(?i)\ban? $", preceding(match)) and re.match(" [a-z]", match.string[match.end() :][:2]):
        major = (major[0], major[0])
    whole, _, part = match["amount"].replace(",", "").partition(".")
    if parts.get("scale") or parts.get("upper") or len(part) > 2 or minor is None:
        words = [amount(match["amount"]), scale_word(parts.get("scale") or "")]
        if parts.get("upper"):
            words += ["to", amount(parts["upper"]), scale_word(parts["upper_scale"] or "")]
        spoken = " ".join(filter(None, [*words, major[1]]))
    else:
        sums = ((whole.lstrip("0"), major), (part.ljust(2, "0").lstrip("0"), minor))
        spoken = " and ".join(counted(digits, names) for digits, names in sums if digits) or counted("0", major)
    return f"{spoken} per " if parts.get("per") else spoken + " " * match.string[match.end() :][:1].isalnum()


def measure(match: re.Match[str]) -> str:
    unit, power = UNITS[match["unit"]], POWERS[match["power"]][0] + " " if match["power"] else ""
    return counted(match["amount"], (power + unit[0], power + unit[1]))


def clock_time(match: re.Match[str]) -> str:
    hour, minute, half = int(match["hour"]), match["minute"] or "00", (match["half"] or "").lower()
    # Alone, 15:12 may be a verse or a ratio.
    if hour > 12 and (half or minute == "00" or BEFORE_TIME.search(preceding(match))):
        hour, half = hour - 12, "p"
    elif hour == 0 and minute == "00":
        return "midnight"
    on_the_hour = "" if match["half"] else " o'clock"
    minutes = on_the_hour if minute == "00" else f" {'oh ' * (minute < '10')}{quantity(minute)}"
    return quantity(str(hour)) + minutes + f" {half.upper()} M" * bool(half)


def duration(match: re.Match[str]) -> str:
    parts = zip(match.groups(), (UNITS[unit] for unit in ("h", "min", "s")), strict=True)
    return " ".join(counted(str(int(digits)), names) for digits, names in parts if int(digits)) or "zero"


def date(match: re.Match[str]) -> str:
    return f"{MONTHS[int(match['month']) - 1]} {ordinal(match['day'])}, {in_pairs(match['year'])}"


def day_of_month(match: re.Match[str]) -> str:
    month = next(name for name in MONTHS if name.startswith(match["month"]))
    until = f" to {ordinal(match['until'])}" if match["until"] else ""
    return f"{month} {ordinal(match['day'])}{until}"


def day_before_month(match: re.Match[str]) -> str:
    return f"the {ordinal(match['day'])} of {match['month']}"


def fraction(match: re.Match[str]) -> str:
    above, below = match[1], match[2]
    if int(below) not in DENOMINATORS or int(above) >= int(below):
        return f"{above} out of {below}" if below in ("5", "10", "100") else f"{above} {below}"
    name = {"2": "half", "4": "quarter"}.get(below) or ordinal(below).removeprefix("one ")
    return f"{quantity(above)} {name}{'s' * (above != '1')}"


def plural(match: re.Match[str]) -> str:
    digits = match["digits"]
    words = in_pairs(digits) if len(digits) == 4 else quantity(digits)
    return f"{match['lead'].rstrip(LEAD_ENDS)} {re.sub('y$', 'ie', re.sub('x$', 'xe', words))}s"


def roman(match: re.Match[str]) -> str:
    values = [ROMAN[letter] for letter in match["numeral"]]
    total = sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
    spoken = f"the {ordinal(str(total))}" if re.fullmatch(MONARCHS, match["name"]) else quantity(str(total))
    return f"{match['name']} {spoken}"


def bare_number(match: re.Match[str]) -> str:
    """With no sign or unit, its neighbours tell a count from a year or a code."""
    digits, before = match[0], preceding(match)
    if not digits.isdecimal():
        return amount(digits)
    if len(digits) > 1 and (digits[0] == "0" or (len(digits) > 2 and BEFORE_CODE.search(before))):
        return digit_by_digit(digits)
    if len(digits) != 4:
        return digit_by_digit(digits) if len(digits) == 5 and STATE.search(before) else quantity(digits)
    counts = re.match(PLURAL, match.string[match.end() : match.end() + 40])
    is_year = 1000 < int(digits) < 2100 and (BEFORE_YEAR.search(before) or not counts)
    return in_pairs(digits) if is_year or BEFORE_LABEL.search(before) else quantity(digits)


def preceding(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 20) : match.start()]


def spaced_range(match: re.Match[str]) -> str:
    return f"{match[1]}{match[2]}-" if int(match[1]) < int(match[4]) else match[0]


def telephone(match: re.Match[str]) -> str:
    return ", ".join(digit_by_digit(group) for group in re.findall(r"\d+", match[0]))


# In order: the particular before the general. A rule that leaves digits leaves them to the later ones.
REWRITES: Rewrites = [
    (r"^(\d{1,2})\. ", lambda match: ordinal(match[1]) + ", "),
    (r"(?:#|\bNo\. ?|\bno\.|(?<!said )(?<!say )(?<!says )(?<![a-z], )(?<!or )(?<!was )\bno\. )(?=\d)", "number "),
    (rf"\b(?P<name>{MONARCHS}|[A-Z][a-z]+) (?P<numeral>(?=[IVX]{{2}})X{{0,2}}(?:IX|IV|V?I{{0,3}}))\b", roman),
    (rf"\b(?P<year>[12]\d{{3}})([-/.])(?P<month>0[1-9]|1[0-2])\2{DAY}\b", date),
    (r"\b(\d\d?)/(\d\d?)/(\d{4}|\d\d)\b", lambda match: f"{int(match[1])} {int(match[2])} {match[3]}"),
    (rf"\b(?P<month>{MONTH})\.? {DAY}(?:[-–](?P<until>\d\d?))?\b(?![.,:]\d)", day_of_month),
    (rf"(?:\bthe )?(?<![\w.,:/-]){DAY} (?P<month>{'|'.join(MONTHS)})\b", day_before_month),
    (r"\b1-8\d\d(?=-[A-Z])", telephone),
    (r"(?<![\w-])(?:\+?\d{1,2}[- ])?(?:\(\d{3}\) ?|\d{3}[-. ])\d{3}[-.]\d{4}\b", telephone),
    (r"(?<!pages )(?<!pp\. )\b\d{3}-(?!\d+0\b)\d{4}\b", telephone),
    # Where nothing is worked out, a hyphen with spaces is a range like one without.
    (rf"(?<!\d)(\d{{1,9}})(%?) [-–] (?={SIGN}?(\d{{1,9}}))(?![^=]{{0,40}}=)", spaced_range),
    (r"(\d|\b[A-Za-z]) ([-+×*÷=<>≤≥]) (?=-?\.?\d|[A-Za-z]\b)", lambda match: f"{match[1]} {OPERATORS[match[2]]} "),
    (r"(?<=\d)([+×*÷=])(?=\d)", lambda match: f" {OPERATORS[match[1]]} "),
    (r"(?<=\d)x(?=\d)", " by "),
    (rf"(?<![^\s(])-(?={SIGN}?\.?\d)", "negative "),
    (rf"(?<![^\s(])~(?={SIGN}?\.?\d)", "about "),
    (r"(?<![^\s(])\+(?=\d)", "plus "),
    (r" ?± ?", " plus or minus "),
    (r"(?i)\b(\d\d?)[.:]([0-5]\d)(?::[0-5]\d)?(?= ?[ap]\.?m\b)", r"\1:\2"),
    (
        r"\b(1[3-9]|2[0-3]):([0-5]\d):([0-5]\d)\b",
        lambda match: f"{match[1]}:{match[2]} and {counted(str(int(match[3])), UNITS['s'])}",
    ),
    (r"\b(\d\d?):([0-5]\d):([0-5]\d)\b", duration),
    (r"(?i)(?<=[\d%m])[-–~](?=\d\d?:\d\d)|(?<=\d[ap]m)[-–](?=\d)|(?<=\d)[-–](?=\d\d? ?[ap]\.?m\b)", " to "),
    (
        r"(?i)(?<![\d.,])(?P<hour>[01]?\d|2[0-3])(?=:| ?[ap]\.?m\b)(?::(?P<minute>[0-5]\d))?"
        r"(?: ?(?P<half>[ap])(?:\.m\b(?:\.(?! (?-i:[A-Z])|$))?|m\b)|\b(?!:\d))",
        clock_time,
    ),
    (r"(?<=\d):(?=\d)", " to "),
    (r"(?P<lead>\b)(?P<digits>[12]\d\d0)'?s\b", plural),
    (
        rf"(?i)(?P<lead>\b(?:{BEFORE_DECADE})[ -]'?|(?<!\w)')(?P<digits>[1-9]0)'?s\b",
        plural,
    ),
    (rf"(?<![\w.,])(?P<lead>)(?P<digits>[2-9]0)s(?={AFTER_DECADE})", plural),
    (r"(?P<lead>\b[A-Z]+[- ]?)(?P<digits>\d{1,3})s\b", plural),
    (rf"\b({'|'.join(CURRENCY_CODES)}) ?(?=\d)", lambda match: CURRENCY_CODES[match[1]]),
    (r"\b(?:US|[ACS]|AU|CA|NZ|HK)(?=\$\d)", ""),
    (
        rf"{SIGN} ?{AMOUNT}(?P<scale>{SCALE})?"
        rf"(?:[-–](?P=sign)?(?P<upper>{NUMBER})(?P<upper_scale>{SCALE})?)?(?P<per>/(?=[a-z]))?",
        money,
    ),
    (rf"(?<![\d.,]){AMOUNT} ?{SIGN}", money),
    (r"\b(\d)'(\d\d?)\b\"?", r"\1 foot \2"),
    (r"(?<!\d)\d+(?:\.\d+){2,}", lambda match: match[0].replace(".", " point ")),
    # A hyphen between two numbers is a range or a score, unless more of them make it a serial number.
    (rf"(?<![\w.,-])((?:{NUMBER})%?)[-–~](?=(?:{NUMBER})(?![\d-]*-\d))", r"\1 to "),
    # Alone, 4K and 5B are names.
    (
        rf"\b{AMOUNT}(?P<scale>bn\b|(?<=\.\d)[kKMB]\b|(?<=\.\d\d)[kKMB]\b|[kKMB](?={PLURAL}))",
        lambda match: f"{amount(match['amount'])} {scale_word(match['scale'])}",
    ),
    (rf"(?<![\w,]){AMOUNT}(?: (?![sghL]\b|m\.))?(?P<unit>{'|'.join(UNITS)})(?:\^(?P<power>[23]))?(?![\w'])", measure),
    (r"(?<=\w)\^([23])(?!\d)", lambda match: " " + POWERS[match[1]][1]),
    (r"(?<=\w)\^(-?)(?=\d)", lambda match: " to the power of " + "negative " * bool(match[1])),
    (r"(?<=\d) (?=[1-7]/[2-8]\b)", " and "),
    (r"(?<![\d.,])(\d{1,4})/(\d{1,4})(?!\d)(?:ths?\b)?", fraction),
    (r"(?<!\d)(\d{1,3}(?:,\d{3})+|\d+)(?i:st|nd|rd|th)\b", lambda match: ordinal(match[1].replace(",", ""))),
    (rf"{AMOUNT} ?%", lambda match: f"{amount(match['amount'])} percent"),
    (r"(?<=\d)\+(?!\w)", " plus"),
    (r"(?<=[A-Za-z])[-.]?(?=\d)|(?<=\d)(?=[A-Za-z])|(?<=\d)-(?=\d)", " "),
    (r"(?<=\d),(?=\d)(?!\d{3}(?!\d))", ", "),
    (NUMBER, bare_number),
    ("%", " percent"),
]


def read_figures(text: str) -> str:
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
