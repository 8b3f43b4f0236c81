"""The texts that stand for a factor's levels, where Python is not there to match them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from unicodedata import normalize

from cwboost.data.features import Feature
from cwboost.data.values import label_of

#: All that `str.strip` takes off.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def _folded(letter: str) -> str:
    return next((f for f in (letter.casefold(), letter.lower()) if len(f) == 1), letter)


class Spellings:
    """A text is looked up in `exact`; or else stripped, its `cases` folded, and in `stripped`."""

    def __init__(self, feature: Feature) -> None:
        self.unseen = len(feature.level_names)
        self.exact = {text: j for text, j in feature.positions.items() if text != text.strip()}
        known = {text: j for text, j in feature.positions.items() if text == text.strip()}
        known = feature.caseless_positions | known
        known = {normalize("NFD", text): j for text, j in known.items()} | known
        #: By folded letter, all its forms. Empty if case tells levels apart.
        self.cases: dict[str, set[str]] = defaultdict(set)
        for letter in set("".join(known)) if feature.caseless_positions else ():
            forms = {letter, letter.lower(), letter.upper(), letter.title(), _folded(letter)}
            same = {form for form in forms if len(form) == 1 and _folded(form) == _folded(letter)}
            if len(same) > 1:
                self.cases[_folded(letter)] |= same
        self.folding = dict(sorted((f, to) for to, all in self.cases.items() for f in all - {to}))
        table = str.maketrans(self.folding)
        self.stripped = {"": len(feature.levels)} | {
            t.translate(table): j for t, j in known.items()
        }
        #: The levels that a column of floats can hold, as 10.0 is the level "10".
        self.numbers: dict[float, int] = {}
        for level, position in feature.positions.items():
            with suppress(ValueError):
                if label_of(float(level)) == level and float(level) * 0 == 0:
                    self.numbers[float(level)] = position

    def pattern(self, text: str, escape: Callable[[str], str]) -> str:
        """The text in any case, for a regular expression or a glob."""
        return "".join(
            f"[{''.join(sorted(self.cases[c]))}]" if c in self.cases else escape(c) for c in text
        )
