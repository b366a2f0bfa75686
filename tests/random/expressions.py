"""Random expressions, from templates listed by the sort that they give.

`$int` is a hole for an expression of that sort, and `$int1` one that is filled alike wherever it
appears. `#int` is a literal. The first hole always depends on a column.
"""

import re

from tests.random.sorts import UNGUARDED, is_a, literal

_HOLE = re.compile(r"([$#])([a-z]+)(\d?)")

_TEMPLATES = {
    "int": """
        $int + $int ; $int - $int ; $int * #int ; -$int ; abs($int) ; $int // #nonzero ; $big % #nonzero
        if $int1 != 0 then $int // $int1 else 0 ; if $int1 == 0 then null else $int % $int1
        7 // $nonzero ; 7 % $nonzero ; int($numeral) ; share(6, $nonzero) ; try_int($digits) % 10
        if matches($digits1, r'^[0-9]{1,3}$') then int($digits1) else -1 ; coalesce($int1, 6 // coalesce($int1, 2))
        length($text) ; length($list) ; $ints[#int] ; $ints[$int] ; $record.n ; least($int, $big % 5)
        greatest($int, $int)
        month($era) ; day($era) ; weekday($era) ; year($instant) % 4 ; hour($instant) ; minute($instant)
        days_between($date, $date) % 5 ; if abs($float1) < 999 then int($float1) else 0 ; int($decimal) % 5
        if $bool then 1 else 0
        find($text, $text) ; second($instant) ; null_if($int, $int) ; int($bool) ; round($decimal) % 5
        floor($money) % 5 ; bucket($text, 4) ; tens($int) // 10 ; widths($text)
        if abs($real1) < 99 then ceil($real1) else null ; if abs($real1) < 99 then round($real1) else null
        parity($big) ; last_taken($ints) ; cents($money) ; pair($text).n ; seen(SITE, $int)
    """,
    "big": """
        $big // 2 ; least($big, $big) ; try_int($digits) ; days_between($era, $era)
        epoch_seconds($instant) ; epoch_millis($instant) ; seconds_between($instant, $instant) ; round($int, -1)
        if $big1 < 100 then $big1 + 1 else 0 ; if $big1 > 0 then -$big1 else $big1
    """,
    "float": """
        $float + $float ; $float - $int ; $float * 2 ; -$float ; abs($float) ; float($int) ; $int / 2 ; half($float)
        greatest($float, $float) ; least($float, $float)
    """,
    "real": """
        $int / 3 ; 1 / $nonzero ; $real / 4 ; sqrt($positive) ; float($big) ; try_float($digits) ; abs($real)
        if $float1 != 0 then 1 / $float1 else null ; if $real1 >= 0 then sqrt($real1) else 0.0 ; round($float, 1)
        if abs($real1) < 99 then round($real1, 2) else $real1 ; null_if($real, $real)
        $float // 2 ; $float % 2 ; least($real, $real) ; float($money) ; float(seconds_between($timestamp, $timestamp))
    """,
    "rough": """
        ln($positive) ; log10($positive) ; exp($float) ; pow($float, 2) ; $money / 3 ; float($wide) ; sin($float)
        atan2($float, $int) ; months_between($date, $date)
    """,
    "money": "-$money ; abs($money) ; decimal($int, 9, 2) ; try_decimal($digits, 9, 2)",
    "decimal": """
        $decimal + $money ; $money - $int ; $money * $money ; $money * 0.9 ; $decimal * #int ; round($decimal, 1)
        greatest($decimal, $money) ; $money % 2 ; $money // 2
        if abs($float1) < 999 then decimal($float1, 6, 1) else null
    """,
    "wide": "-$wide ; abs($wide) ; decimal($money, 38, 4)",
    "digits": "text($int) ; text($big) ; trim($digits)",
    "line": """concat($text, " ", text($int)) ; lower($line)""",
    "text": r"""
        lower($text) ; upper($text) ; trim($text) ; concat($text, $text) ; substring($text, 0, 1) ; substring($text, 1)
        replace($text, "a", $text) ; extract($text, r'[a-z]+') ; replace_regex($text, r'[ab]', "-") ; text($scalar)
        join_text($texts, "-") ; $texts[#int] ; $record.s ; format_time($timestamp, "%Y-%m")
        format_time($date, "%d/%m")
        pad_left($text, 3) ; pad_right($text, 2, "é") ; sha256($text) ; substring($text, $int) ; text($any)
        seen_text(SITE, $int)
        md5($text) ; json_text(text($texts), "[1]") ; json_text(text($record), "s") ; try_json_text($digits, "")
        null_if($text, $text) ; substring($text, $int, 2)
        initial($text) ; initial($text) ; label($text, $int) ; sign($real) ; pair($text).s
    """,
    "bool": r"""
        $int != #int ; $int >= $int ; $int < 3 ; $int > 0 ; $int in [0, 1, 2] ; $int not in [3, 10]
        $int between 0 and 2
        $int in [1, 2, null] ; $int <= $float ; $big != $big ; $big > -5 ; $int % 2 == 0 ; $real > 0 ; $real != $real
        $float <= 1 ; $decimal >= 0 ; $decimal != 2.5 ; $wide > 0 ; $decimal < $int + 2
        $text != #text ; $text >= $text ; $text < "b" ; $text in ["a", "ab", "", "1", "a 1"] ; $text == $text
        contains($text, "a") ; starts_with($text, $text) ; ends_with($text, "b") ; matches($text, r'^[ab1]')
        $era >= "2025-01-01" ; $era <= $era ; $instant > $instant ; $timestamp < "2026-03-01 09:30:00"
        is_weekend($era)
        $int is distinct from $int ; $text is not distinct from $text ; $real is distinct from $float
        $any is not null ; $any is not null ; $any is null ; not $bool ; $bool != $bool ; coalesce($bool, true)
        $bool or $bool ; $bool or $bool ; $bool or $bool ; $bool and $bool ; not ($bool and $bool)
        any([it > $int for it in $ints]) ; all([it != "a" for it in $texts])
        is_nan($real) ; is_finite($real) ; try_bool($digits) ; contains($ints, $int) ; $ints != $ints ; $texts <= $texts
        $int1 != 0 and 6 // $int1 > 1 ; $int1 == 0 or 6 / $int1 > 2 ; 6 // $nonzero != 3 ; int($numeral) < 3
        try_int($digits1) is not null and int($digits1) > 0 ; initial($text) != "b" ; seen(SITE, $int) != 1
    """,
    "date": 'add_days($date, $int) ; add_months($date, $int) ; date($timestamp) ; truncate($date, "month")',
    "era": "date($instant) ; try_date($text) ; least($era, $era)",
    "timestamp": """
        timestamp($date) ; truncate($timestamp, "hour") ; add_days($timestamp, #int) ; add_seconds($timestamp, $int)
        from_epoch_seconds($int) ; add_months($timestamp, $int) ; truncate($timestamp, "week")
        from_epoch_millis($int) ; to_zone($timestamp, "America/New_York") ; from_zone($timestamp, "Europe/Berlin")
    """,
    "instant": "timestamp($era) ; greatest($instant, $instant) ; try_timestamp(text($instant))",
    "ints": """
        [$int, $int] ; [$int] ; sort($ints) ; distinct($ints) ; slice($ints, $int) ; concat($ints, $ints)
        range($int % 3, 3) ; [it + 1 for it in $ints if it != $int] ; [6 // it for it in $ints if it != 0]
        [6 // $int1 for it in $ints if $int1 != 0] ; [(6 // $nonzero) % 4 for it in $ints]
        [if it == 0 or (12 // it + it * it - 1) % 3 == 0 then 0 else it for it in $ints] ; [length(it) for it in $texts]
        [length([at for at in $ints1 if at > it]) for it in $ints1] ; [bits(it) for it in $ints if it != 0]
        [if it != 0 then share(6, it) else tens(it) for it in $ints] ; [seen(SITE, it) for it in $ints if it != 1]
        [length([bits(at - it) for at in $ints1 if at != it]) for it in $ints1]
        [it.n for it in [$record, { s: "a", n: $int }]]
    """,
    "texts": r"""
        split($text, " ") ; split($text, "a") ; extract_all($text, r'[a-z]') ; split_regex($text, r'\s+')
        [$text, $text]
        letters($text) ; reverse($texts) ; sort($texts) ; slice($texts, 0, 2) ; split($text, ",")
        [initial(it) for it in $texts] ; [concat(it, $text) for it in $texts if $bool] ; json_list(text($texts), "")
        json_keys(text($record), "") ; [text(it) for it in date_range($date1, add_days($date1, 70), "month")]
    """,
    "record": "pair($text) ; { n: $int, s: $text }",
}
# Nothing guards these, so the pipeline as written may fail.
_RISKY = {
    "int": "6 // $int ; int($digits) % 10 ; share(6, $int) ; int($float)",
    "big": "$big + $int ; $big * 2 ; -$big ; int($real)",
    "real": "$real * 10 ; $real + $real ; 1 / $float ; sqrt($real)",
    "wide": "$wide + $wide",
    "bool": "6 // $int > 1 ; int($digits) > 0 ; $big + 1 > 0",
    "era": "add_days($era, $int) ; date($text)",
}
_FOR_EVERY_SORT = "if $bool then $SORT else $SORT ; coalesce($SORT, $SORT)"


def _listed(text):
    return [template.strip() for template in re.split("[;\n]", text) if template.strip()]


TEMPLATES = {
    sort: _listed(text) + _listed(_FOR_EVERY_SORT.replace("SORT", sort)) * (sort != "rough")
    for sort, text in _TEMPLATES.items()
}
RISKY = {sort: _listed(text) for sort, text in _RISKY.items()}


def _first_hole(template):
    return _HOLE.search(template)[2]


def quoted(name):
    return name if re.fullmatch(r"\w+", name) and name not in ("select", "null") else f"`{name.replace('`', '``')}`"


def listing(names):
    return ", ".join(map(quoted, names))


class Expressions:
    """Makes expressions over `columns`, a dict from name to sort."""

    def __init__(self, script, columns):
        self.script = script
        self.random = script.random
        self.columns = columns

    def any(self, sorts=tuple(TEMPLATES), depth=2):
        """An expression that is more than a name if it can be, and its sort."""
        choices = [(sort, template) for sort in sorts for template in self._usable(sort)]
        if not choices:
            sort = self.random.choice([sort for sort in sorts if sort != "rough"])
            return self.of(sort, 0), sort
        sort, template = self._pick(choices, lambda choice: choice[1])
        return self.fill(template, depth), sort

    def condition(self):
        return self.any(["bool"], self.random.choice([1, 1, 2]))[0]

    def of(self, sort, depth=1, *, from_column=True):
        """An expression of a sort, fit to be an operand."""
        names = self.names(sort)
        if not from_column and self.random.random() < 0.35:
            return self.constant(sort)
        if names and (depth <= 0 or self.random.random() < 0.55):
            return quoted(self.random.choice(names))
        templates = self._usable(sort) if depth > 0 or not names else []
        if depth < -1 or not templates:
            return quoted(self.random.choice(names)) if names else self.constant(sort)
        text = self.fill(self._pick(templates, str), depth)
        return text if re.fullmatch(r"\w+\([^()]*\)", text) else f"({text})"

    def constant(self, sort):
        names = [name for name, of in self.script.parameters.items() if is_a(of, sort)]
        return self.random.choice(names) if names and self.random.random() < 0.4 else literal(self.random, sort)

    def holes(self, template):
        return [hole[2] for hole in _HOLE.finditer(template)]

    def names(self, sort):
        return [name for name, of in self.columns.items() if is_a(of, sort)]

    def fill(self, template, depth=1):
        shared = {}
        first = _HOLE.search(template)

        def filling(hole):
            if hole[1] == "#":
                return self.constant(hole[2])
            if hole[0] not in shared or not hole[3]:
                shared[hole[0]] = self.of(hole[2], depth - 1, from_column=hole.start() == first.start())
            return shared[hole[0]]

        return _HOLE.sub(filling, template).replace("SITE", str(self.random.randrange(100)))

    def _usable(self, sort):
        templates = TEMPLATES.get(sort, []) + (RISKY.get(sort, []) if self.script.is_risky else [])
        sorts = set(self.columns.values())
        return [
            template
            for template in templates
            if any(is_a(of, _first_hole(template)) for of in sorts) and self.script.allows(template)
        ]

    def _pick(self, choices, template_of):
        """Favours what relies on a guard passed earlier: those are the expressions that must not move."""
        weights = [8 if _first_hole(template_of(choice)) in UNGUARDED else 1 for choice in choices]
        return self.random.choices(choices, weights)[0]
