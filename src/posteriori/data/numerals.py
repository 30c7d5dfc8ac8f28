"""Numbers as people write them: either decimal mark, grouped thousands, percentages and money."""

import re
import unicodedata
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

# Each pattern here means the same to Python and to Arrow.
MARKER = r"^(?:[?*]|NA|na|NaN|nan|NAN|<NA>|(?i:#?n/a|null))$"
"""What stands for a missing value. "Na" is sodium, and "None" is an answer."""

OTHER_MARK = {".": ",", ",": "."}
# Thousands may be grouped by the other mark, a space or an apostrophe.
NUMERAL = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+)?$|^[+-]?(?i:inf|infinity)$"
    for mark, other in OTHER_MARK.items()
}
_CURRENCY = r"[A-Z]{0,2}\$|[¢£¥฿₠-₿円元원]|USD|EUR|GBP|JPY|CHF|CNY|kr|zł|Kč"
_UNIT = rf"%|{_CURRENCY}"
_COULD_HAVE_MARK = r"^[^:/@]{0,24}[.,]\d"
_DRESS = re.compile(rf"[-(−–▲△]|{_UNIT}")
_TO_BARE_NUMERAL = (
    (rf"^([-+−–▲△(]?) ?(?:{_UNIT}) ?([^eE]+)$", r"\1\2"),
    (rf"^([^eE]*\d\)?) ?(?:{_UNIT})(\)?)$", r"\1\2"),
    (r"^\((.+)\)$", r"-\1"),  # an accountant's minus, as ▲ is in Japan
    (r"^(.*\d)-$", r"-\1"),
    (r"^[−–▲△] ?", "-"),
)


class UnreadableNumeral(Exception):
    """The text at `index` is not a number, or could be either of two."""

    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


def is_marker(cell: object) -> bool:
    """Whether a cell says that its value is missing."""
    return isinstance(cell, str) and bool(re.match(MARKER, cell))


@lru_cache(maxsize=4096)
def number_of(text: str, decimal: str = ".") -> float | None:
    """The number that one text spells with this decimal mark, if any."""
    bare = text = unicodedata.normalize("NFKC", text).strip()
    if not re.match(NUMERAL[decimal], bare):
        if not _DRESS.search(text):
            return None
        for pattern, replacement in _TO_BARE_NUMERAL:
            bare = re.sub(pattern, replacement, bare)
        if not re.match(NUMERAL[decimal], bare):
            return None
    number = float(re.sub(f"[{OTHER_MARK[decimal]} '’]", "", bare).replace(",", "."))
    return number / 100 if "%" in text else number


def shown_mark(texts: pa.Array) -> str | None:
    """The decimal mark of the first text that is a number with only one of the two.

    It is "" if every number with a mark could be read either way, and None if there is none.
    """
    shown, characters = None, bytes(texts.buffers()[2] or b"")
    if b"." not in characters and b"," not in characters:
        return None
    for some in (texts[:64], texts[64:]):  # the first few nearly always tell
        either = pc.match_substring_regex(some, r"^-?[1-9]\d{0,2}[.,]\d{3}$")  # a shortcut
        shown = "" if pc.any(either).as_py() else shown
        some = some.filter(pc.and_not(pc.match_substring_regex(some, _COULD_HAVE_MARK), either))
        if len(some):
            point, comma = (_fits(_bare(some), mark) for mark in ".,")
            if (index := _first(pc.xor(point, comma))) is not None:
                return "." if point[index].as_py() else ","
            shown = "" if pc.any(point).as_py() else shown
    return shown


def read_numerals(texts: pa.Array, decimal: str | None, usual: str, whole: bool) -> pa.Array:
    """Turn text into floats, with nulls for the markers of missing values.

    Without `decimal`, a text such as 1,234 is trusted only if it has the `usual` mark. Money and
    `whole` numbers seldom have three decimals, so theirs is trusted only if it has the other.
    """
    mark = decimal or usual
    if mark == "." and (decimal or not whole):
        try:
            return texts.cast(pa.float64())
        except pa.ArrowInvalid:
            pass  # not all plain, so look closer
    texts = blank_where(pc.match_substring_regex(texts, MARKER), texts)
    is_bare = pc.all(_fits(texts, mark)).as_py() is not False
    dressed = texts[:0] if is_bare else pc.utf8_normalize(texts, "NFKC")
    bare = texts if is_bare else _bare(texts)
    if (index := _first(pc.invert(_fits(bare, mark)))) is not None:
        raise UnreadableNumeral(
            index, _not_a_number(texts[index].as_py(), mark, decimal is not None)
        )
    if decimal is None:
        is_round = whole or pc.any(pc.match_substring_regex(dressed, _CURRENCY)).as_py()
        doubtful = mark if is_round else OTHER_MARK[mark]
        either = pc.and_(_fits(bare, OTHER_MARK[mark]), pc.match_substring(bare, doubtful))
        if (index := _first(either)) is not None:
            raise UnreadableNumeral(
                index,
                f"in {texts[index].as_py()!r} the {doubtful!r} could mark decimals or thousands. "
                "Give the decimal mark, '.' or ',', with --decimal or to po.TableFile.",
            )
    for grouping in (OTHER_MARK[mark], " ", "'", "’"):
        bare = pc.replace_substring(bare, grouping, "")
    bare = pc.replace_substring(bare, ",", ".")
    return bare.cast(pa.float64()) if is_bare else _in_one_unit(bare, dressed)


def blank_where(flags: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(flags, pa.nulls(len(cells), cells.type), cells)


def _not_a_number(text: str, mark: str, is_settled: bool) -> str:
    if number_of(text, OTHER_MARK[mark]) is None:
        return f"{text!r} is not a number. Correct it, or leave the cell blank if it is missing."
    advice = "Write the whole column with one mark" if is_settled else "Convert the column"
    return f"{text!r} is not a number with the decimal mark {mark!r}. {advice}."


def _in_one_unit(bare: pa.Array, dressed: pa.Array) -> pa.Array:
    """The numbers, with 5% as 0.05, which is what a workbook stores."""
    numbers = bare.cast(pa.float64())
    units = pc.extract_regex(dressed, f"(?P<unit>{_UNIT})").flatten()[0]
    for unit in pc.unique(units.drop_null())[:1]:
        differs = pc.not_equal(units, unit)
        if unit.as_py() == "%":  # a bare 5 beside it could be 5 or 0.05
            differs = pc.or_kleene(differs, pc.and_(units.is_null(), numbers.cast(pa.bool_())))
        if (index := _first(differs)) is not None:
            raise UnreadableNumeral(
                index,
                f"{dressed[index].as_py()!r} is not in {unit}, as others in the column are. "
                "Write them all in one unit.",
            )
        if unit.as_py() == "%":
            return pc.replace_substring_regex(bare, r"[\d.]$", r"\0e-2").cast(pa.float64())
    return numbers


def _bare(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_normalize(texts, "NFKC")
    for pattern, replacement in _TO_BARE_NUMERAL:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _fits(texts: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring_regex(texts, NUMERAL[mark])


def _first(flags: pa.Array) -> int | None:
    return next(iter(pc.indices_nonzero(flags)[:1].to_pylist()), None)
