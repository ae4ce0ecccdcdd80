"""The four methods, from the products that were read to a calibrated model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.compute.blocks import Blocks
from catint_spark.compute.platform import Shared
from catint_spark.learn.classifiers.bayes import Counts
from catint_spark.learn.classifiers.em import Total, run_em
from catint_spark.learn.classifiers.scorer import BAYES_ALONE, PLACES, WITH_MARGINS, Scorer, Shortlist
from catint_spark.learn.fitting.calibration import class_shift
from catint_spark.learn.fitting.trials import Option, TrainingSample
from catint_spark.learn.fitting.validation import ENOUGH_HELD_OUT, Cases, ValidationResult
from catint_spark.learn.model import Model
from catint_spark.learn.preparing.examples import NO_LABEL, Examples, row_rates
from catint_spark.learn.preparing.reading import Reader
from catint_spark.learn.preparing.vectors import Vocabulary

FEW_LABELS = 5000  # with more labels, unlabelled products add too little to `auto` to pay for cross-validation
OPTIONS = {
    "auto": [Option(0.0), Option(0.2)],
    "em": [Option(weight) for weight in (0.0, 0.03, 0.2, 1.0)],
    "rpcpml": [Option(weight, components) for components in (1, 3) for weight in (0.0, 0.03, 0.3)],
}


class Workers(Protocol):
    """Where the products are, and where the work is done."""

    count: int

    def products(self, unlabelled_rate: float) -> Blocks[pa.RecordBatch]:
        """Return every product with a label, and this share of the others."""

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]: ...


@dataclass(frozen=True)
class Training:
    method: str
    reader: Reader
    workers: Workers
    vocabulary: Vocabulary
    training_set: TrainingSample
    counts: Counts  # of all labelled products

    @classmethod
    def start(cls, method: str, reader: Reader, workers: Workers) -> "Training":
        batches = workers.products(reader.unlabelled_rate)
        vocabulary = reader.vocabulary(batches)
        return cls(method, reader, workers, vocabulary, *reader.training_set(batches, vocabulary))

    def model(self) -> Model:
        iterations = 0
        if self.method == "auto":
            scorer, validations = self._auto()
        elif self.method == "nb" or not len(self.training_set.labelled_rows):
            mixture = self.training_set.mixture([Option()] * len(self.reader.classes), self.counts.sizes)
            scorer = Scorer(self.training_set.label_space, mixture.maximize(self.counts))
            validations = self._leave_one_out(scorer)
        else:
            validations = self._try_options()
            scorer, iterations = self._em([validation.option for validation in validations])
        named = dict(zip(self.reader.classes, self._adapted(scorer, validations), strict=True))
        counted = {"iterations": iterations} if self.method in ("em", "rpcpml") else {}
        return Model(
            self.reader.language,
            self.vocabulary,
            scorer,
            {name: validation.calibration for name, validation in named.items()},
            {name: validation.held_out for name, validation in named.items()},
            {name: validation.choices() | counted for name, validation in named.items()},
        )

    def _auto(self) -> tuple[Scorer, list[ValidationResult]]:
        training_set, workers = self.training_set, self.workers
        labelled, unlabelled = len(training_set.labelled_rows), len(training_set.unlabelled_rows)
        tries_em = 0 < labelled <= min(unlabelled, FEW_LABELS - training_set.label_space.width)
        margins = training_set.margins(
            lambda fit, rows: workers.map(fit, np.array_split(rows, min(len(rows), 4 * workers.count))),
            with_leave_out=not tries_em,
        )
        scorer = training_set.supervised(self.counts, margins)
        if not tries_em:
            return scorer, self._leave_one_out(scorer, csr_array(margins.leave_out.T))
        validations = self._try_options()
        weights = np.array([validation.option.unlabelled_weight for validation in validations])
        return training_set.guided(scorer, self.counts, weights), validations

    def _em(self, options: list[Option]) -> tuple[Scorer, int]:
        """Return the scorer of EM over all products, and its number of iterations.

        The trials saw only a sample of the unlabelled, so each of them now weighs less.
        """
        rate = self.reader.unlabelled_rate
        options = [option._replace(unlabelled_weight=option.unlabelled_weight * rate) for option in options]
        mixture = self.training_set.mixture(options, self.counts.sizes)
        if set(options) == {Option()}:
            return Scorer(self.training_set.label_space, mixture.maximize(self.counts)), 0
        total = self.total(unlabelled_rate=float(mixture.unlabelled_weights.any()))
        bayes, iterations = run_em(mixture, total, anneal=self.method == "rpcpml")
        return Scorer(self.training_set.label_space, bayes), iterations

    def total(self, unlabelled_rate: float) -> Total:
        """Return the map-reduce over the products' vectors, which are computed once and kept."""
        batches = self.workers.products(unlabelled_rate)
        blocks = batches.map(partial(self.reader.examples, Shared(self.vocabulary))).keep()

        def total(statistic: Callable[[Examples], Any]) -> Any:
            shared = Shared(statistic)
            return blocks.sum(lambda examples: shared.value(examples))

        return total

    def _leave_one_out(self, scorer: Scorer, leave_out: csr_array | None = None) -> list[ValidationResult]:
        """Return each target's leave-one-out validation.

        Both classifiers can take a product out again, so a model of labels alone needs no folds.
        """
        rows = self.training_set.labelled_rows
        if not len(rows):
            shapes = [(0, min(PLACES, len(classes))) for classes in self.reader.classes.values()]
            shortlists = [Shortlist(np.zeros(s, np.int32), np.zeros((*s, len(scorer.usual_blend)))) for s in shapes]
        else:
            labelled = self.training_set.sample.take(rows)
            own = labelled.memberships(scorer.label_space.width)
            shortlists = scorer.shortlists(labelled.words, labelled.full, own, leave_out)
        return [self._validate(target, Option(), rows, shortlist) for target, shortlist in enumerate(shortlists)]

    def _try_options(self) -> list[ValidationResult]:
        """Return each target's best option. EM spreads a label's influence, so the whole fit is repeated without it."""
        folds, options = self.training_set.folds(), OPTIONS[self.method]
        folds = folds[: -(-ENOUGH_HELD_OUT // len(folds[0]))]
        results = self.workers.map(partial(self.training_set.trial, self.method, options), folds)
        rows, best = np.concatenate(folds), []
        for target in range(len(self.reader.classes)):
            validations = [
                self._validate(target, option, rows, Shortlist.stack([result[place][target] for result in results]))
                for place, option in enumerate(options)
            ]
            best.append(min(validations, key=lambda validation: validation.loss))
        return best

    def _adapted(self, scorer: Scorer, validations: list[ValidationResult]) -> list[ValidationResult]:
        """Return the validations, calibrated again for the mix of classes that the unlabelled products seem to have."""
        unlabelled = self.training_set.sample.take(self.training_set.unlabelled_rows)
        if self.method == "nb" or not len(unlabelled.keys):
            return validations
        adapted, shortlists = [], scorer.shortlists(unlabelled.words, unlabelled.full)
        for target, (validation, span) in enumerate(zip(validations, self.training_set.label_space.spans, strict=True)):
            ranking = validation.calibration.rank(shortlists[target].take(unlabelled.labels[:, target] == NO_LABEL))
            adapted.append(replace(validation, shift=class_shift(ranking, self.counts.sizes[span])))
        return adapted

    def _validate(self, target: int, option: Option, rows: np.ndarray, shortlist: Shortlist) -> ValidationResult:
        """Return one target's validation, from the shortlists of these rows of the sample."""
        sample, span, order = self.training_set.sample, self.training_set.label_space.spans[target], np.argsort(rows)
        order = order[sample.labels[rows[order], target] != NO_LABEL]
        keys, labels = sample.keys[rows[order]], sample.labels[rows[order]]
        # The weights undo the undersampling of large classes. Labels from a language model get weight 0.
        weights = (sample.weights[rows[order]] == 1) / row_rates(labels, self.reader.rates, self.reader.unlabelled_rate)
        cases = Cases(keys, labels[:, target] - span.start, weights.astype(np.float32), shortlist.take(order))
        usual = WITH_MARGINS if self.method == "auto" else BAYES_ALONE
        return ValidationResult(option, cases, usual, np.zeros(span.stop - span.start, np.float32))
