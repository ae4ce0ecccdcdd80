"""Cross-validation on a sample, to see whether unlabelled products and mixture components help."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import softmax

from catint_spark.compute.arrays import unit_rows
from catint_spark.compute.blocks import add_statistics
from catint_spark.learn.classifiers.bayes import Bayes, Counts, expected_counts, proportional_strength
from catint_spark.learn.classifiers.em import (
    RESPONSIBILITIES,
    SMALLEST_RESPONSIBILITY,
    Mixture,
    component_owners,
    run_em,
)
from catint_spark.learn.classifiers.scorer import NO_GROUP, Linear, PseudoLabels, Scorer, Shortlist
from catint_spark.learn.classifiers.scores import Ranking, as_matrix, best_columns, select
from catint_spark.learn.classifiers.svm import Margins, fit_margins, name_margins
from catint_spark.learn.preparing.examples import NO_LABEL, Examples, LabelSpace

FOLDS = 5
FEW_NAMES = 500  # up to this many classes without products still get an SVM, trained on their names
GUIDED_ITERATIONS = 3
NAME_MARGIN = 0.4  # what a product that reads just like a class's name gains in its margin


class Option(NamedTuple):
    unlabelled_weight: float = 0.0
    components: int = 1


@dataclass(frozen=True)
class TrainingSample:
    """A bounded sample of the products, and all else that a fit on it needs."""

    label_space: LabelSpace
    background: np.ndarray
    recurs: np.ndarray  # (features,) whether more than one text holds it
    groups: np.ndarray  # (classes,) each one's group, numbered after the classes
    names: Examples
    sample: Examples

    @property
    def labelled_rows(self) -> np.ndarray:
        return np.flatnonzero((self.sample.labels != NO_LABEL).any(axis=1))

    @property
    def unlabelled_rows(self) -> np.ndarray:
        """Those that lack any target's label."""
        return np.flatnonzero((self.sample.labels == NO_LABEL).any(axis=1))

    @property
    def margin_targets(self) -> np.ndarray:
        """The target of each class and group, where each target's groups are a further target."""
        targets = np.zeros(max(self.groups.max() + 1, self.label_space.width), int)
        targets[: self.label_space.width] = self.label_space.targets
        grouped = self.groups != NO_GROUP
        targets[self.groups[grouped]] = self.label_space.targets[grouped] + len(self.label_space.classes)
        return targets

    def counts(self, examples: Examples) -> Counts:
        return expected_counts(examples.words, examples.memberships(self.label_space.width))

    def margin_examples(self) -> Examples:
        """Return the labelled products and then the names, with the labels of `margin_targets`."""
        examples = Examples.stack([self.sample.take(self.labelled_rows), self.names])
        groups = np.where(examples.labels == NO_LABEL, NO_LABEL, self.groups[examples.labels])
        return examples._replace(labels=np.hstack([examples.labels, groups]), words=csr_array((len(groups), 1)))

    def margins(
        self, spread: Callable[[Callable[[np.ndarray], Margins], np.ndarray], list[Margins]], with_leave_out: bool
    ) -> Margins:
        """Return the margins of every class and group.

        `spread` applies a function to those that need training, in parts of its choice.
        """
        examples, targets = self.margin_examples(), self.margin_targets
        is_trained = np.isin(np.arange(len(targets)), examples.labels[: len(self.labelled_rows)])
        is_trained |= np.count_nonzero(~is_trained) <= FEW_NAMES
        trained, named = np.flatnonzero(is_trained), np.flatnonzero(~is_trained)
        fit = partial(fit_margins, examples, targets, with_leave_out=with_leave_out)
        parts = spread(fit, trained) if len(trained) else []
        if not len(named):
            return Margins.stack(parts)
        order = np.argsort(np.append(trained, named))
        weights, bias, leave_out = Margins.stack([*parts, name_margins(examples, len(targets), named)])
        return Margins(csr_array(weights.tocsr())[order], bias[order], csr_array(leave_out.tocsr())[order])

    def supervised(self, labelled: Counts, margins: Margins) -> Scorer:
        padding = csr_array((len(margins.bias) - self.label_space.width, len(self.background)), dtype=np.float32)
        weights = margins.weights + np.float32(NAME_MARGIN) * csr_array(vstack([self.names.full, padding]))
        return Scorer(self.label_space, self._bayes(labelled), Linear(weights, margins.bias, self.groups))

    def guided(self, scorer: Scorer, labelled: Counts, weights: np.ndarray) -> Scorer:
        """Return the scorer after EM whose E-step uses the margins too.

        They stay fixed, which keeps a class from drifting off its labels.
        """
        unlabelled = self.sample.take(self.unlabelled_rows)
        for _ in range(GUIDED_ITERATIONS if weights.any() else 0):
            rankings = []
            for target, shortlist in enumerate(scorer.shortlists(unlabelled.words, unlabelled.full)):
                places, utilities = best_columns(shortlist.signals @ scorer.usual_blend, RESPONSIBILITIES)
                shares = softmax(utilities, axis=1)
                shares *= (shares >= SMALLEST_RESPONSIBILITY) & (unlabelled.labels[:, [target]] == NO_LABEL)
                classes = np.take_along_axis(shortlist.classes, places, axis=1) + self.label_space.spans[target].start
                rankings.append(Ranking(classes, shares * np.float32(weights[target])))
            shares = as_matrix(rankings, self.label_space.width)
            counts = add_statistics(labelled, expected_counts(unlabelled.words, shares))
            scorer = replace(scorer, bayes=self._bayes(counts), pseudo_labels=PseudoLabels.of(unlabelled.words, shares))
        return scorer

    def mixture(self, options: list[Option], sizes: np.ndarray) -> Mixture:
        """Return the mixture for each target's option. `sizes` are the classes' numbers of labels."""
        weights, components = map(np.array, zip(*options, strict=True))
        owners = component_owners(sizes, components[self.label_space.targets])
        return Mixture(self.label_space, self.background, self.counts(self.names), weights, owners)

    def folds(self) -> list[np.ndarray]:
        """Return the labelled rows in stratified folds, so that a small class is never held out whole."""
        rows = self.labelled_rows
        rows = rows[np.lexsort(self.sample.labels[rows].T)]
        return [np.sort(rows[fold::FOLDS]) for fold in range(min(FOLDS, len(rows)))]

    def trial(self, method: str, options: list[Option], hidden: np.ndarray) -> list[list[Shortlist]]:
        """Return, for each option and target, the shortlists of these rows, which the fit takes for unlabelled."""
        unseen, rest = self.sample.take(hidden), self.sample.take(np.setdiff1d(range(len(self.sample.keys)), hidden))
        # Had they been unlabelled, the vocabulary would lack the words that they alone hold.
        vectors = [
            unit_rows(select(part, self.recurs[part.indices], part.indices, part.shape[1]))
            for part in (unseen.words, unseen.full)
        ]
        unseen = Examples(unseen.keys, np.full_like(unseen.labels, NO_LABEL), unseen.weights, *vectors)
        training_set = replace(self, sample=Examples.stack([rest, unseen]))
        return [scorer.shortlists(unseen.words, unseen.full) for scorer in training_set._scorers(method, options)]

    def _scorers(self, method: str, options: list[Option]) -> Iterator[Scorer]:
        labelled, targets = self.counts(self.sample), len(self.label_space.classes)
        if method == "auto":
            scorer = self.supervised(labelled, self.margins(lambda fit, classes: [fit(classes)], with_leave_out=False))
            yield from (self.guided(scorer, labelled, np.full(targets, weight)) for weight, _ in options)
            return
        for option in options:
            mixture = self.mixture([option] * targets, labelled.sizes)
            bayes, _ = run_em(mixture, lambda statistic: statistic(self.sample), anneal=method == "rpcpml")
            yield Scorer(self.label_space, bayes)

    def _bayes(self, counts: Counts) -> Bayes:
        """Return naive Bayes with no prior, since the margins' biases hold one already."""
        counts, classes = add_statistics(counts, self.counts(self.names)), np.arange(self.label_space.width)
        return Bayes(counts.features, proportional_strength(counts), self.background, np.zeros(len(classes)), classes)
