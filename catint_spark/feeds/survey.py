"""What a whole feed says about its columns. Each part is surveyed alone, and the surveys add up."""

import re
from collections import Counter
from dataclasses import dataclass, field

import pyarrow.compute as pc

from catint_spark.feeds.headers import level_of, loose_meaning, meaning
from catint_spark.feeds.rows import FAULT, Rows
from catint_spark.feeds.values.columns import WORD, count_true, matches, where
from catint_spark.feeds.values.paths import separator_votes
from catint_spark.feeds.values.prices import decimal_votes

_SAMPLE_ROWS = 200
_LIKE_AN_ID = re.compile(r"(?:^|_)(?:id|sku|code|number|no|nr|key)$")


@dataclass
class ColumnSurvey:
    header: str
    filled: int = 0
    distinct: int = 0  # summed over the parts, and only for columns that may hold the id
    sampled: int = 0
    wordy: int = 0  # of the sampled cells, those that hold a word
    characters: int = 0  # in the sampled cells
    signed: int = 0  # of the sampled prices, those with more than a number
    marks: Counter[str] = field(default_factory=Counter)
    separators: Counter[str] = field(default_factory=Counter)

    def add(self, other: "ColumnSurvey") -> None:
        self.filled += other.filled
        self.distinct += other.distinct
        self.sampled += other.sampled
        self.wordy += other.wordy
        self.characters += other.characters
        self.signed += other.signed
        self.marks += other.marks
        self.separators += other.separators

    @property
    def is_short(self) -> bool:
        return self.characters < 80 * self.sampled

    @property
    def is_text(self) -> bool:
        return 2 * self.wordy > self.sampled


@dataclass
class Survey:
    rows: int = 0
    formats: set[str] = field(default_factory=set)
    columns: dict[str, ColumnSurvey] = field(default_factory=dict)
    providers: set[str] = field(default_factory=set)
    error: str | None = None

    def add(self, other: "Survey") -> None:
        self.rows += other.rows
        self.formats |= other.formats
        self.providers |= other.providers
        self.error = min(filter(None, (self.error, other.error)), default=None)
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnSurvey(column.header)).add(column)


def survey_rows(rows: Rows, configured: dict[str, str]) -> Survey:
    """`configured` maps the folded headers that the settings name to our columns."""
    survey = Survey(len(rows), {rows.format})
    faults = rows.get(FAULT)
    for position, (name, header) in enumerate(rows.headers.items()):
        cells = rows.get(name) if faults.null_count == len(rows) else where(faults.is_null(), rows.get(name))
        role = configured.get(name) or (meaning(name) or [loose_meaning(name)])[0]
        sample = (cells.drop_null() if cells.null_count else cells)[:_SAMPLE_ROWS]
        column = ColumnSurvey(header, len(cells) - cells.null_count, 0, len(sample))
        column.wordy = count_true(matches(sample, WORD))
        column.characters = pc.sum(pc.utf8_length(sample)).as_py() or 0
        if role == "id" or (not role and not position and _LIKE_AN_ID.search(name)):
            column.distinct = pc.count_distinct(cells).as_py()
        elif role == "price":
            column.signed = count_true(matches(sample, r"\d.*[^\d.,\s]|[^\d.,\s].*\d"))
            column.marks = Counter({".": column.filled}) if name in rows.numeric else decimal_votes(cells)
        elif role in ("category", "source_category") or level_of(name) is not None:
            column.separators = separator_votes(cells)
        elif role == "provider":
            survey.providers.update(cells.drop_null().unique().to_pylist())
        survey.columns[name] = column
    return survey
