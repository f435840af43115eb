"""Seeded pairs of an SQL92 expression and a message's properties, rich in edge cases."""

import math
import random
import re
from decimal import Decimal, localcontext

NAMES = ("a", "b", "ab", "A", "TAGS", "_x$1", "scripted", "note")
INTEGERS = ("0", "1", "2", "5", "10", "2147483647", "2147483648", "9223372036854775807")
REALS = ("1.0", "5.", ".5", "2.5", "1e1", "25E-1", "007.5", "1.e+0", "4.9e-324", "1.7e308")
TEXTS = ("eu", "EU", "europe", "rope", "it's", "true", "TRUE", "false", "é", "订单", "😀", "a\\b")
ODD_NUMBERS = (
    *("-0", "+5", "-5", "05", " 5", "5 ", "5L", "5d", "5F", "5e", "1e400", "1e-400", "-", "+-5"),
    *("0.0", "-0.0", ".", "1..0", "NaN", "-NaN", "nan", "Infinity", "-Infinity", "inf", "NaNd"),
    *("0x5", "0x1.4p2", "0X.8P1f", "0xp1", "0x1p-1074", "1_0", "1e99999999999", "\t2.5\n"),
    *("-2147483648", "-2147483649", "9223372036854775808", "-9223372036854775808"),
    *("9007199254740993", "\u0665", "\uff11\uff10", "-\u0967", "\U0001d7d3", "\u0665.0"),
)
BAD_LITERALS = ("1e999", "1e-999", "9223372036854775808", "007", "0x1F", "1f", "NULL")
DOCUMENTED_DIFFERENCE = re.compile(r"(?<![1-9])0[lL]|(?<![\d.])(0+\.0*|\.0+)(?!\d)")
ORDERS = ("<", "<=", ">", ">=")
GAPS = (*(" ",) * 30, "", "\t", "\n", "\r\n", "\f", "/* * / */", "/**/", " -- c\n", "--'\r")
STRAYS = ("(", ")", ",", "'", '"', "!=", "==", "-", "+", "/*", "--", ".", "é", "LIKE", "NOT", "x")


class Pairs:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def next(self) -> tuple[str, str]:
        while True:
            text, properties = self._near_tie() if self._chance(0.05) else self._general()
            if not DOCUMENTED_DIFFERENCE.search(text):
                return text, properties

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _general(self) -> tuple[str, str]:
        tokens = self._condition(self.random.randrange(4))
        if self._chance(0.12):
            at = self.random.randrange(len(tokens) + 1)
            tokens[at : at + self.pick((0, 1))] = self.pick(([], [self.pick(STRAYS)]))
        text = "".join(self._in_any_case(token) + self.pick(GAPS) for token in tokens)
        return text + ("-- last" if self._chance(0.02) else ""), self._properties()

    def _near_tie(self) -> tuple[str, str]:
        """A property halfway between two doubles, or as close to that as many digits allow."""
        low = self.random.uniform(1, 10) * 10.0 ** self.pick((0, 3, 15, 22, 300, -5, -300, -320))
        with localcontext() as context:
            context.prec = 2000
            tie = (Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2
            value = tie + tie.scaleb(-self.pick((17, 40, 900))) * self.pick((-1, 0, 1))
        return f"a = {low!r}", f"a\x01{value:{self.pick('fe')}}"

    def _in_any_case(self, token: str) -> str:
        keyword = token.isupper() and token.isalpha() and token not in NAMES
        return self.pick((token, token, token.lower(), token.title())) if keyword else token

    def _condition(self, depth: int) -> list[str]:
        if depth == 0:
            return self._predicate()
        left, right = self._condition(depth - 1), self._condition(self.random.randrange(depth))
        joined = [*left, self.pick(("AND", "OR")), *right]
        compared = ["(", *left, ")", self.pick(("=", "<>")), "(", *right, ")"]
        chained = [*left, *self.pick((["IS", "NULL"], ["=", "TRUE"], ["CONTAINS", "'t'"]))]
        grouped = ["(", *joined, ")"]
        return self.pick((joined, joined, joined, grouped, ["NOT", *grouped], compared, chained))

    def _predicate(self) -> list[str]:
        maybe_not = self.pick(([], ["NOT"]))
        name = [self.pick(NAMES)] if self._chance(0.9) else self._operand()
        form = self.random.randrange(10)
        if form < 3:
            return [*name, self.pick(ORDERS), *self._number()]
        if form < 5:
            sides = self.random.sample([name, self._operand()], 2)
            return [*sides[0], self.pick(("=", "<>")), *sides[1]]
        if form == 5:
            return [*name, *maybe_not, "BETWEEN", *self._number(), "AND", *self._number()]
        if form == 6:
            members = [token for _ in range(self.pick((1, 3, 9))) for token in (self._text(), ",")]
            return [*name, *maybe_not, "IN", "(", *members[:-1], ")"]
        if form == 7:
            search = self.pick(("CONTAINS", "STARTSWITH", "ENDSWITH"))
            return [*name, *maybe_not, search, self._text()]
        if form == 8:
            return [*name, "IS", *maybe_not, "NULL"]
        return [*maybe_not, self.pick((*NAMES, "TRUE", "FALSE", "NULL"))]

    def _operand(self) -> list[str]:
        if self._chance(0.08):
            return [self.pick(("-", "+", "NOT")), "(", *self._predicate(), ")"]
        if self._chance(0.4):
            return self._number()
        sign = [self.pick(("-", "+", "NOT"))] if self._chance(0.08) else []
        return [*sign, self.pick((self._text(), self._text(), self.pick(NAMES), "TRUE", "FALSE"))]

    def _number(self) -> list[str]:
        if self._chance(0.02):
            return [self.pick(BAD_LITERALS)]
        sign = self.pick(([], [], [], [], [], ["-"], ["+"], ["-", "-"]))
        return [*sign, self.pick(self.pick((INTEGERS, REALS, REALS, NAMES, ("5L", "10l"))))]

    def _text(self) -> str:
        text = self.pick(self.pick((TEXTS, TEXTS, INTEGERS, ("", "e", "1", "2.5"))))
        return "'" + text.replace("'", "''") + "'"

    def _properties(self) -> str:
        kinds = self.pick(((INTEGERS[:6],), (INTEGERS, REALS), (ODD_NUMBERS,), (TEXTS, INTEGERS)))
        pieces = [
            f"{self.pick(NAMES)}\x01{self.pick(self.pick(kinds))}"
            for _ in range(self.pick((0, 6, 16, 16)))
        ]
        if self._chance(0.1):
            pieces += ["", "a", "a\x01", "\x01b", "b\x01\x011", "é\x011"]
            self.random.shuffle(pieces)
        return "\x02".join(pieces) + self.pick(("", "\x02"))
