"""The four methods, from the products that were read to a calibrated model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.compute.blocks import Blocks
from catint_spark.compute.platform import Shared
from catint_spark.learn.bayes import Counts
from catint_spark.learn.calibration import Calibration
from catint_spark.learn.em import run_em
from catint_spark.learn.examples import NO_LABEL, row_rates
from catint_spark.learn.margins import Margins, fit_margins
from catint_spark.learn.model import HeldOut, Model
from catint_spark.learn.reading import Reader
from catint_spark.learn.scorer import BAYES_ALONE, PLACES, WITH_MARGINS, Scorer, Shortlist
from catint_spark.learn.trials import Option, Study
from catint_spark.learn.vectors import Vocabulary

FEW_LABELS = 5000  # with more, unlabelled products add too little to `auto` to pay for the trials
ENOUGH_HELD_OUT = 20_000
OPTIONS = {
    "auto": [Option(0.0), Option(0.2)],
    "em": [Option(weight) for weight in (0.0, 0.03, 0.2, 1.0)],
    "rpcpml": [Option(weight, components) for components in (1, 3) for weight in (0.0, 0.03, 0.3)],
}


class Workers(Protocol):
    """Where the products are, and where the work is done."""

    count: int

    def products(self, unlabelled_rate: float) -> Blocks[pa.RecordBatch]:
        """Every product with a label, and this share of the others."""

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]: ...


@dataclass(frozen=True)
class Verdict:
    """How well an option did for one target."""

    option: Option
    calibration: Calibration
    held_out: HeldOut

    @property
    def loss(self) -> float:
        """The Brier score, which a few hopeless products can't dominate as they would the log loss."""
        held = self.held_out
        right = held.classes == held.labels[:, None]
        return float(held.weights @ ((held.probabilities - 2 * right) * held.probabilities).sum(axis=1))


@dataclass(frozen=True)
class Training:
    method: str
    reader: Reader
    workers: Workers
    vocabulary: Vocabulary
    study: Study
    counts: Counts  # of all labelled products

    @classmethod
    def start(cls, method: str, reader: Reader, workers: Workers) -> "Training":
        batches = workers.products(reader.unlabelled_rate)
        vocabulary = reader.vocabulary(batches)
        return cls(method, reader, workers, vocabulary, *reader.study(batches, vocabulary))

    def model(self) -> Model:
        iterations = 0
        if self.method == "auto":
            scorer, verdicts = self._auto()
        elif self.method == "nb" or not len(self.study.labelled_rows):
            mixture = self.study.mixture([Option()] * len(self.reader.classes), self.counts.sizes)
            scorer = Scorer(self.study.layout, mixture.maximize(self.counts))
            verdicts = self._leave_one_out(scorer)
        else:
            verdicts = self._try_options()
            scorer, iterations = self._em([verdict.option for verdict in verdicts])
        named = dict(zip(self.reader.classes, verdicts, strict=True))
        return Model(
            self.reader.language,
            self.vocabulary,
            scorer,
            {name: verdict.calibration for name, verdict in named.items()},
            {name: verdict.held_out for name, verdict in named.items()},
            {name: self._choices(verdict, iterations) for name, verdict in named.items()},
        )

    def _auto(self) -> tuple[Scorer, list[Verdict]]:
        study, targets = self.study, self.study.margin_targets
        shares = np.array_split(np.arange(len(targets)), min(len(targets), 8 * self.workers.count))
        margins = Margins.stack(self.workers.map(partial(fit_margins, study.margin_examples(), targets), shares))
        scorer, labelled = study.supervised(self.counts, margins), len(study.labelled_rows)
        unlabelled = np.count_nonzero((study.sample.labels == NO_LABEL).any(axis=1))
        if not 0 < labelled <= min(unlabelled, FEW_LABELS - study.layout.width):
            return scorer, self._leave_one_out(scorer, csr_array(margins.leave_out.T))
        verdicts = self._try_options()
        weights = np.array([verdict.option.unlabelled_weight for verdict in verdicts])
        return study.guided(scorer, self.counts, weights), verdicts

    def _em(self, options: list[Option]) -> tuple[Scorer, int]:
        """Over all products. The trials saw only a sample of the unlabelled, so each of them now weighs less."""
        rate = self.reader.unlabelled_rate
        options = [option._replace(unlabelled_weight=option.unlabelled_weight * rate) for option in options]
        mixture = self.study.mixture(options, self.counts.sizes)
        if set(options) == {Option()}:
            return Scorer(self.study.layout, mixture.maximize(self.counts)), 0
        batches = self.workers.products(float(mixture.unlabelled_weights.any()))
        examples = batches.map(partial(self.reader.examples, Shared(self.vocabulary))).keep()
        bayes, iterations = run_em(mixture, examples.sum, anneal=self.method == "rpcpml")
        return Scorer(self.study.layout, bayes), iterations

    def _leave_one_out(self, scorer: Scorer, leave_out: csr_array | None = None) -> list[Verdict]:
        """Both classifiers can take a product out again, so a model of labels alone needs no folds."""
        rows = self.study.labelled_rows
        if not len(rows):
            shapes = [(0, min(PLACES, len(classes))) for classes in self.reader.classes.values()]
            shortlists = [Shortlist(np.zeros(s, np.int32), np.zeros((*s, len(scorer.usual_blend)))) for s in shapes]
        else:
            labelled = self.study.sample.take(rows)
            own = labelled.memberships(scorer.layout.width)
            shortlists = scorer.shortlists(labelled.words, labelled.full, own, leave_out)
        return [self._judge(target, Option(), rows, shortlist) for target, shortlist in enumerate(shortlists)]

    def _try_options(self) -> list[Verdict]:
        """Each target's best option. EM spreads a label's influence, so the whole fit is repeated without it."""
        folds, options = self.study.folds(), OPTIONS[self.method]
        folds = folds[: -(-ENOUGH_HELD_OUT // len(folds[0]))]
        results = self.workers.map(partial(self.study.trial, self.method, options), folds)
        rows, best = np.concatenate(folds), []
        for target in range(len(self.reader.classes)):
            verdicts = [
                self._judge(target, option, rows, Shortlist.stack([result[place][target] for result in results]))
                for place, option in enumerate(options)
            ]
            best.append(min(verdicts, key=lambda verdict: verdict.loss))
        return best

    def _judge(self, target: int, option: Option, rows: np.ndarray, shortlist: Shortlist) -> Verdict:
        sample, order = self.study.sample, np.argsort(rows)
        order = order[sample.labels[rows[order], target] != NO_LABEL]
        rows, shortlist = rows[order], shortlist.take(order)
        labels = sample.labels[rows, target] - self.study.layout.spans[target].start
        # The sample cut the large classes short, and the weights undo that.
        weights = 1 / row_rates(sample.labels[rows], self.reader.rates, self.reader.unlabelled_rate)
        weights *= len(rows) / max(weights.sum(), 1)
        usual, some = WITH_MARGINS if self.method == "auto" else BAYES_ALONE, np.arange(len(rows))
        some = some[:: max(len(rows) // ENOUGH_HELD_OUT, 1)]
        calibration = Calibration.fit(shortlist.take(some), labels[some], weights[some], usual)
        held_out = HeldOut(sample.keys[rows], labels, weights.astype(np.float32), *calibration.rank(shortlist))
        return Verdict(option, calibration, held_out)

    def _choices(self, verdict: Verdict, iterations: int) -> dict[str, Any]:
        blend = zip(("bayes", "margin", "group_margin"), verdict.calibration.blend.tolist(), strict=False)
        choices = verdict.option._asdict() | {"blend": {name: round(value, 2) for name, value in blend}}
        return choices | ({"iterations": iterations} if self.method in ("em", "rpcpml") else {})
