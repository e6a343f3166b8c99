"""Random histories of a shop, against a simple model of what should be published."""

import random
import re
import shutil
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

import pytest

import treeplan
from tests.pipelines.generate.nights import published
from tests.pipelines.generate.shop import BOOK, HERON, documented_update, live_texts

BOOKS = [BOOK.replace(*edit) for edit in [("", ""), ("costs", "sells for"), ("is a {", "is one {"), ('","', '""')]]
VALUES = {
    "kind": ["pub", "inn"],
    "price": ["1299", "1450", "1875", "999", "0", None],
    "town": ["docks", "park", None, "N/A"],
    "exported_at": ["Monday", "Friday", None],
}
TEXTS = "Cosy.", "Now at {price}.", "Was PRICE.", "A {kind}, and it was PRICE."
EDITS = ("bad", False), ("bad", False), ("bad", True), ("bad", True), ("", True), ("good", False)
"""A verdict, and whether a better text comes with it."""
BLANKS = re.compile(r"\b(an?(?= pub| inn)|pub|inn|docks|park|\d[\d,]*)\b")


def value(record, key):
    return None if record.get(key) == "N/A" else record.get(key)


def wording(text):
    return BLANKS.sub("_", text)


class Override(NamedTuple):
    record: dict
    text: str | None
    """None withdraws the row."""
    shown: str

    def holds(self, record):
        text = self.text or self.shown
        for key in "kind", "price", "town":
            old, new = value(self.record, key), value(record, key)
            if f"{{{key}}}" in text:
                is_harmless = new is not None
            else:
                are_plain_prices = key == "price" and not {old, new} & {None, "0", "999"}
                is_harmless = old == new or (are_plain_prices and bool(text) and old not in text.replace(",", ""))
            if not is_harmless:
                return False
        return True

    def filled(self, record, book):
        price = int(record["price"] or 0)
        text = self.text.format(kind=record["kind"], price=f"{price:,}" if '","' in book else price)
        return text.replace("A inn", "An inn")


class Editors:
    """What the manual says of one id's verdicts and better texts."""

    def __init__(self):
        self.overrides, self.bad = [], set()

    def judge(self, record, shown, verdict, text):
        if verdict == "good":
            self.bad = self.bad - {wording(shown)} if shown else set()
            others = [each for each in self.overrides if shown and wording(each.shown) != wording(shown)]
            others = [each for each in others if not each.holds(record)]
            self.overrides = [each for each in self.overrides if each.text or each in others]
            return
        self.overrides = [each for each in self.overrides if not each.holds(record)] + [Override(record, text, shown)]
        if shown and (verdict == "bad" or text != shown):
            self.bad.add(wording(shown))

    def deciding(self, record):
        return next((each for each in reversed(self.overrides) if each.holds(record)), None)


@cache
def model():
    return treeplan.load("restaurants")


class History:
    def __init__(self, shop, seed):
        self.shop, self.rng, self.keeps_text = shop, random.Random(seed), seed % 3 == 2
        self.editors, self.past, self.outcomes = defaultdict(Editors), [], Counter()
        self.update, self.copy, self.applied, self.days = documented_update(), {}, None, set()
        shop.records = {id: HERON | {"id": id} for id in "abcdef"}

    def change_records(self):
        rng, records = self.rng, self.shop.records
        self.past.append({id: dict(record) for id, record in records.items()})
        for id in "abcdef":
            chance = rng.random()
            if id not in records or chance < 0.25:
                records[id] = dict(rng.choice([night[id] for night in self.past if id in night]))
            elif chance < 0.7:
                key = rng.choice([*VALUES, "price"])
                records[id][key] = rng.choice(VALUES[key])
            elif chance < 0.75 and id != "a":
                del records[id]
        if rng.random() < 0.25:
            self.shop.book = rng.choice(BOOKS)

    def run_a_night(self):
        """The next, one after a gap, a backfill, or one that is deleted and run again."""
        shop, gaps = self.shop, sorted(set(range(1, self.shop.day)) - self.days)
        day = self.rng.choice([shop.day + 1] * 4 + [shop.day + 2, *gaps[-2:], *sorted(self.days)[-2:]])
        shutil.rmtree(shop.output(day), ignore_errors=True)
        self.days.add(day)
        return day, shop.night(day, keep_text=self.keeps_text and self.rng.random() < 0.5)

    def check(self, rows):
        (book := self.shop.folder / "tonight.toml").write_text(self.shop.book)
        records, texts = self.shop.records, live_texts(rows)
        assert rows.keys() == records.keys()
        for (id, record), fresh in zip(records.items(), model().describe(records.values(), phrases=book), strict=True):
            editors, text = self.editors[id], texts.get(id)
            if override := editors.deciding(record):
                assert text == (override.text and override.filled(record, self.shop.book))
                outcome = "withdrawn" if text is None else "corrected" if record == override.record else "outlasted"
            elif self.keeps_text and text and text != fresh.description:
                assert wording(text) not in editors.bad and not model().check(record, text, phrases=book)
                outcome = "kept"
            else:
                assert text == (None if wording(fresh.description) in editors.bad else fresh.description)
                outcome = "written" if text else "bad wording"
            self.outcomes[outcome] += 1

    def edit(self, rows):
        for id in self.rng.sample(sorted(rows), min(2, len(rows))):
            record, (verdict, corrects) = dict(self.shop.records[id]), self.rng.choice(EDITS)
            text = self.rng.choice(TEXTS).replace("PRICE", record["price"] or "free") if corrects else None
            self.shop.judge(verdict, text or "", id=id)
            self.editors[id].judge(record, rows[id]["description"] or "", verdict, text)

    def consume(self, day):
        """It may miss a night, or take a backfill after a later one."""
        for each in [day, self.shop.day] if self.rng.random() < 0.8 else []:
            self.applied = self.update(self.copy, self.applied, self.shop.output(each))
            assert self.copy == live_texts(published(self.shop.output(each)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_bad_wording_returns_no_correction_is_lost_and_the_consumer_keeps_up(shop, seed):
    history = History(shop, seed)
    for step in range(15):
        day, rows = history.run_a_night()
        history.check(rows)
        history.consume(day)
        if step % 2 == 0:
            history.edit(rows)
        history.change_records()
    assert history.outcomes.keys() >= {"written", "outlasted", "bad wording"}
