"""Finds the numbers, sums of money, dates and measures in Chinese text, and writes each as a person reads it."""

import re
from collections.abc import Callable
from decimal import Decimal

from voxtune_sovits.text.scripts import HAN, NAME_HYPHEN

OPERATORS = {"+": "加", "-": "减", "×": "乘", "*": "乘", "÷": "除以", "=": "等于", ">": "大于", "<": "小于"}
COMPARISONS = {"≤": "小于等于", "<=": "小于等于", "≥": "大于等于", ">=": "大于等于", "≈": "约等于", "±": "正负"}
CURRENCIES = {
    "US$": "美元",
    "HK$": "港元",
    "NT$": "新台币",
    "$": "美元",
    "¥": "元",
    "￥": "元",
    "£": "英镑",
    "€": "欧元",
}
CURRENCIES |= {"A$": "澳元", "CNY": "元", "RMB": "元", "USD": "美元", "HKD": "港元", "EUR": "欧元"}
# Powers of ten.
SCALES = {"K": 3, "k": 3, "M": 6, "m": 6, "million": 6, "B": 9, "bn": 9, "billion": 9, "T": 12, "trillion": 12}
UNITS = {"km/h": "千米每小时", "m/s": "米每秒", "min": "分钟", "km": "千米", "cm": "厘米", "mm": "毫米", "kg": "千克"}
UNITS |= {"mg": "毫克", "ml": "毫升", "mL": "毫升", "ms": "毫秒", "db": "分贝", "dB": "分贝", "°F": "华氏度"}
UNITS |= {"°C": "度", "℃": "度", "°": "度", "m": "米", "g": "克", "h": "小时", "s": "秒", "L": "升"}
POWERS = {"2": "平方", "²": "平方", "3": "立方", "³": "立方"}
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
TO_DIGITS = str.maketrans(SUPERSCRIPTS, "0123456789")
SHARES = {"%": "百分之", "‰": "千分之"}
# A number with more digits is read digit by digit.
LONGEST = 16
# Keeps two numbers apart once the spaces are gone.
GAP = "_"

NUMBER = r"\d+(?:\.\d+)?"
# After these words a number is a count, and 2 is 两.
MEASURE = (
    "[多余几]?(?:[个位名人口只条头匹张本页篇首部台架辆艘间栋座家所件套双对份种类项批次遍回趟场局轮句段杯瓶碗盒包箱袋片"
    "块颗粒根支把朵棵封门节天周岁秒倍元角毛斤克吨米升亩万亿千百点字票]|年(?!级)|分(?!之)|小时|星期|公[里斤顷]|[厘毫][米升克秒]"
    "|[平立]方|[美欧港日]元|英[镑里寸尺]|新台币)"
)
BEFORE_CODE = re.compile(
    "(?:[电热][话线]|手机|[号密编代证]码|[编工学账帐单尾型房机证卡]号|邮编|房间|拨打?|致电)[是为:：]?$"
)
AFTER_CODE = re.compile("房间|室|号房|次(?:列车|航班)|航班|路(?:公交|车)|高校|大学(?!生)|工程(?![师款])")
# A hyphen after any other character belongs to a name, as in 歼-20.
BEFORE_MINUS = "为是于到至得了值约近达温数加减乘以和与及或从成率在有算"


def digit_by_digit(digits: str, one: str = "一") -> str:
    """Codes and telephone numbers say 幺 for one."""
    return "".join(f"零{one}二三四五六七八九"[int(digit)] for digit in digits)


def amount(written: str) -> str:
    from zh_normalization.num import verbalize_cardinal

    whole, _, decimals = written.partition(".")
    spoken = digit_by_digit(whole, "幺") if len(whole) > LONGEST else verbalize_cardinal(whole)
    return re.sub("^二(?=[千万亿])", "两", spoken) + f"点{digit_by_digit(decimals)}" * bool(decimals)


def count(written: str) -> str:
    return "两" if written == "2" else amount(written)


def money(match: re.Match[str]) -> str:
    def worded(written: str) -> str:
        value = Decimal(written).scaleb(SCALES.get(match["scale"], 0))
        return count(f"{value.normalize():f}" if len(written) <= LONGEST else written)

    sums = "到".join(worded(each) for each in (match["sum"], match["upper"]) if each)
    return sums + match["myriads"] + CURRENCIES[match["sign"]]


def clock_time(match: re.Match[str]) -> str:
    hour, minute, second = match.groups()
    spoken = count(str(int(hour))) + "点"
    if second and int(second):
        return f"{spoken}{'零' * ('00' < minute < '10')}{amount(minute)}分{amount(second)}秒"
    return spoken + {"00": "", "30": "半"}.get(minute, f"{'零' * (minute < '10')}{amount(minute)}分")


def dotted(match: re.Match[str]) -> str:
    """A version or a network address."""
    return "点".join(amount(part) if len(part) < 3 else digit_by_digit(part) for part in match[0].split("."))


def share(match: re.Match[str]) -> str:
    numbers = re.findall(NUMBER, match[0])
    return "到".join(SHARES[match[0][-1]] + amount(each) for each in numbers)


def bare_number(match: re.Match[str]) -> str:
    """Its neighbours tell a count from a year, a rank or a code."""
    digits, before = match[0], match.string[max(0, match.start() - 6) : match.start()]
    after = match.string[match.end() : match.end() + 6]
    named, counts = before.endswith(NAME_HYPHEN), re.match(MEASURE, after)
    if "." in digits:
        return amount(digits)
    if len(digits) > 2 and (
        (BEFORE_CODE.search(before) and (not counts or after.startswith("人工"))) or AFTER_CODE.match(after)
    ):
        return digit_by_digit(digits, "一" if after[:1] in "高大工" and after else "幺")
    if len(digits) > 1 and digits[0] == "0":
        return amount(digits) if after[:1] in tuple("月日号点分时") else digit_by_digit(digits)
    if len(digits) > 2 and named and not counts:
        return digit_by_digit(digits)
    if (
        re.fullmatch(r"(?:19|20)\d\d", digits)
        and after[:1].isalpha()
        and not counts
        and not before.endswith(tuple("是为于了有约近价"))
        and not after.startswith(("左右", "上下", "以上", "以下", "以内"))
    ):
        return digit_by_digit(digits)
    return count(digits) if counts and not named and not before.endswith("第") else amount(digits)


# In order: the particular before the general. A rule that leaves digits leaves them to the later ones.
REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\d", lambda match: str(int(match[0]))),
    (r"(?<=\d) +(?=\d)", GAP),
    (" ", ""),
    ("−", "-"),
    (r"(?<=\d)：(?=\d)", ":"),
    (rf"(?:{'|'.join(COMPARISONS)})(?=-?\d)", lambda match: COMPARISONS[match[0]]),
    (r"(?<![\d.])\.(?=\d)", "0."),
    (
        r"(?<![\d,.])(?:\+86[-_]?)?(?:1[3-9]\d[-_]?\d{4}[-_]?\d{4}|0\d{2,3}-\d{7,8}|[48]00-\d{3,4}-\d{3,4})"
        rf"(?![\d.]|{MEASURE})",
        lambda match: ",".join(digit_by_digit(group, "幺") for group in re.findall(r"\d+", match[0])),
    ),
    (r"(?<!\d)(\d{4})([-/.])(0?[1-9]|1[0-2])\2([0-2]?\d|3[01])(?![\d.])", r"\1年\3月\4日"),
    (r"(?<![\d.-])((?:19|20)\d\d)[-/](0[1-9]|1[0-2])(?![\d./-]|[学赛年])", r"\1年\2月"),
    (r"(?<![\d.:-])(0[1-9])[-/]([0-3]\d)(?![\d./-]|[学赛年])", r"\1月\2日"),
    (r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)[-~～–—](?=\d\d?:\d\d)", r"\1:\2至"),
    (
        r"(?<![\d:])(?<!比[分例值])(?<!比[分例值][是为])(?<!以)([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d)",
        clock_time,
    ),
    (r"(?<=\d):(?=\d)", "比"),
    (r"(?<![\d.])\d+(?:\.\d+){2,}", dotted),
    # 5000年 and 30年 are lengths of time, and so is any number with a comma.
    (
        r"(?<![\d.,])(?<!长达|活了|过了|续了)(?!1000)(?:1\d|20)\d\d(?=(?:[-~～–—到至]\d{4})?(?:年(?!的?历史|之久)|学年|赛季))"
        r"|(?<![\d.,])(?:0\d(?=年)|[5-9]\d(?=年(?:\d+月|出?生))|[05-9][05](?=后))",
        lambda match: digit_by_digit(match[0]),
    ),
    (r"(?<=[零一二三四五六七八九])[-~～–—](?=[零一二]...(?:年|学年|赛季))", "至"),
    (
        r"(?<![\d.,$¥￥£€~～-])\d{1,3}(?:,\d{3})+(?![\d.%‰~～/a-zL°℃+×*÷=-]|,\d{3})",
        lambda match: amount(match[0].replace(",", "")),
    ),
    (r"(?<=\d),(?=\d{3}(?!\d))", ""),
    # After 度 as a unit, a hyphen makes a range.
    (rf"(?<=温度)-(?={NUMBER}(?:[~～到至]-?{NUMBER})?(?:°C|℃|度|摄氏度))", "零下"),
    (r"(?<=[温湿纬经角高速]度)-(?=\d)", "负"),
    (
        rf"(?<=[{HAN}])(?<![{BEFORE_MINUS}])-(?=\d)(?!{NUMBER}(?:[度℃°%元]|摄氏))(?<![日月年天号点时岁元度]-)",
        NAME_HYPHEN,
    ),
    (rf"(?<![\d%度℃C])-(?={NUMBER}(?:[~～到至]-?{NUMBER})?(?:°C|℃|度|摄氏度))", "零下"),
    # A hyphen between numbers is a range, unless the text is a sum.
    (rf"(?<=[\d{SUPERSCRIPTS}])(?:[+×*÷=<>](?=-?\d)|-(?=[\d.+×*÷-]+=))", lambda match: OPERATORS[match[0]]),
    (r"(?<![\d%A-Za-z℃日月年天号点时岁元度])-(?=[$¥￥£€]?\d)", "负"),
    (
        rf"(?P<sign>{'|'.join(map(re.escape, CURRENCIES))})(?P<sum>{NUMBER})(?:[-~～–](?P=sign)?(?P<upper>{NUMBER}))?"
        rf"(?P<scale>{'|'.join(sorted(SCALES, key=len, reverse=True))})?(?P<myriads>[百千]?[万亿]*)元?",
        money,
    ),
    (rf"{NUMBER}(?:[%‰]?[-~～–]{NUMBER})?[%‰]", share),
    (
        rf"(?<=\d)({'|'.join(UNITS)})((?<=m)[23²³])?",
        lambda match: POWERS.get(match[2], "") + UNITS[match[1]],
    ),
    (rf"(?<=\d)[{SUPERSCRIPTS}]{{1,4}}", lambda match: f"的{match[0].translate(TO_DIGITS)}次方"),
    (r"(?<=\d)\^(\d+)", r"的\1次方"),
    (r"(?<![\d.])2(?=次方)", "二"),
    (r"(?<![\d.])(\d+)/(\d+)", lambda match: f"{amount(match[2])}分之{amount(match[1])}"),
    (rf"(?<![\d.第])2(?=[-~～–到至]\d+{MEASURE})", "两"),
    (rf"(?<=[\d{HAN}])[~～](?=[\d负]|零下)", "至"),
    (rf"(?<=[\d{HAN}])[-–](?=\d)|(?<=\d)—(?=\d)", "到"),
    (rf"(?<=\d)\+(?={MEASURE})", "多"),
    (NUMBER, bare_number),
    (rf"(?<=[{HAN}]){GAP}(?=[零幺一二两三四五六七八九十])", ","),
]


def read_numbers(text: str) -> str:
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
