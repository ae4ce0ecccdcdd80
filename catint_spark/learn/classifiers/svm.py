"""One sparse linear SVM for each class, trained against the products that look most like it."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, get_lapack_funcs
from scipy.sparse import csr_array, csr_matrix, vstack

from catint_spark.compute.arrays import unit_rows
from catint_spark.learn.classifiers.scores import Postings, select
from catint_spark.learn.preparing.examples import NO_LABEL, Examples

COST = 1.2
NEGATIVES = 200  # in each round, and some more for each positive
NEGATIVES_PER_POSITIVE = 3
MAX_NEGATIVES = 3000
CLASSES_AT_ONCE = 128
SMALLEST_WEIGHT = 0.025
MAX_WEIGHTS = 4_000_000  # in the whole model
MAX_GRAM = 1200  # support vectors in one factorization
FOLDS = 4
NEAR_MARGIN = 0.2
NAME_LENGTH, NAME_BIAS = 1.2, -0.9


class Margins(NamedTuple):
    weights: csr_array  # (classes, features)
    bias: np.ndarray  # (classes,)
    leave_out: csr_array  # (classes, examples): how an example's margin changes when it is not trained on

    @staticmethod
    def stack(parts: Sequence["Margins"]) -> "Margins":
        weights, bias, leave_out = zip(*parts, strict=True)
        return Margins(csr_array(vstack(weights)), np.concatenate(bias), csr_array(vstack(leave_out)))


class Problem(NamedTuple):
    """One class against the rest: some examples, over the features that they hold."""

    rows: np.ndarray
    signs: np.ndarray
    costs: np.ndarray
    vectors: csr_array
    features: np.ndarray

    @staticmethod
    def of(examples: Examples, positives: np.ndarray, negatives: np.ndarray) -> "Problem":
        rows = np.concatenate([positives, negatives])
        vectors = examples.full[rows]
        features, columns = _renumbered(vectors.indices, vectors.shape[1])
        compact = csr_array((vectors.data, columns, vectors.indptr), shape=(len(rows), max(len(features), 1)))
        signs = np.repeat([1, -1], [len(positives), len(negatives)])
        return Problem(rows, signs, COST * examples.weights[rows], compact, features)

    def take(self, at: np.ndarray) -> "Problem":
        return Problem(self.rows[at], self.signs[at], self.costs[at], self.vectors[at], self.features)


class Solution(NamedTuple):
    weights: np.ndarray  # of the problem's features
    bias: float
    slack: np.ndarray  # how far each example falls short of the margin


def _renumbered(indices: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, without a sort."""
    present, columns = np.zeros(width, bool), np.empty(width, np.int32)
    present[indices] = True
    features = np.flatnonzero(present).astype(np.int32)
    columns[features] = np.arange(len(features))
    return features, columns[indices]


def solve(problem: Problem, tolerance: float = 0.05) -> Solution:
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    vectors = problem.vectors
    if (problem.signs == problem.signs[0]).all():  # such as the only class of its target
        return Solution(
            (vectors.sum(axis=0) > 0) * np.float32(0.1 * problem.signs[0]), 0.0, np.zeros(len(problem.rows))
        )
    parts = (vectors.data.astype(float), vectors.indices.astype(np.int32), vectors.indptr.astype(np.int32))
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.filterwarnings("ignore", "Liblinear failed to converge")  # an approximate solution is good enough
        svm = LinearSVC(dual=True, tol=tolerance, max_iter=200, random_state=0)
        svm.fit(csr_matrix(parts, shape=vectors.shape), problem.signs, problem.costs)
    weights, bias = svm.coef_[0].astype(np.float32), float(svm.intercept_[0])
    return Solution(weights, bias, 1 - problem.signs * (vectors @ weights + bias))


def leave_out(problem: Problem, solution: Solution) -> np.ndarray:
    """Return how each example's margin would change without it. Only those of the support vectors would."""
    changes, support = np.zeros(len(problem.rows), np.float32), np.flatnonzero(solution.slack > 0)
    if len(support) > MAX_GRAM:
        changes[support] = _changes_by_folds(problem, solution, support)
    elif len(support):
        changes[support] = _changes_in_closed_form(problem.take(support), solution.slack[support])
    return changes


def _changes_in_closed_form(support: Problem, slack: np.ndarray) -> np.ndarray:
    """Return how each support vector's margin would change without it.

    On its support vectors a squared-hinge SVM is a ridge regression, and one factorization leaves each out.
    """
    gram, ridge = Postings(support.vectors, bias=1).scores(support.vectors), 1 / (2 * support.costs)
    gram[np.diag_indices(len(gram))] += ridge
    factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    inverse, _ = get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)
    return support.signs * slack * (1 - 1 / (ridge * np.einsum("ij,ij->j", inverse, inverse)))


def _changes_by_folds(problem: Problem, solution: Solution, support: np.ndarray) -> np.ndarray:
    """Return the same changes by cross-validation.

    The factorization is cubic, so a large problem is solved again instead.
    """
    changes = np.zeros(len(support))
    for fold in range(FOLDS):
        hidden = support[fold::FOLDS]
        without = solve(problem.take(np.setdiff1d(np.flatnonzero(solution.slack > -NEAR_MARGIN), hidden)))
        changes[fold::FOLDS] = (
            problem.vectors[hidden] @ (without.weights - solution.weights) + without.bias - solution.bias
        )
    return changes


def _row(values: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    row = csr_array((values[: len(columns)], columns, [0, len(columns)]), shape=(1, width))
    return select(row, row.data != 0, row.indices, width)


def _pruned(weights: np.ndarray, most: int) -> np.ndarray:
    sizes = np.abs(weights)
    cut = np.partition(sizes, -most)[-most] if len(sizes) > most else 0
    return np.where(sizes >= max(cut, SMALLEST_WEIGHT), weights, 0).astype(np.float32)


def _highest(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(allowed)
    return rows if len(rows) <= count else np.sort(rows[np.argpartition(-scores[rows], count)[:count]])


def fit_margins(examples: Examples, targets: np.ndarray, classes: np.ndarray, with_leave_out: bool = True) -> Margins:
    """Train these classes. `targets` names the column of `examples.labels` for every class of the model.

    `Margins.leave_out` takes a third of the time, and is left empty if it is not wanted.
    """
    chunks = np.array_split(classes, -(-len(classes) // CLASSES_AT_ONCE))
    return Margins.stack([_fit_chunk(examples, targets, chunk, with_leave_out) for chunk in chunks])


def name_margins(examples: Examples, width: int, classes: np.ndarray) -> Margins:
    """Return the margins of classes whose only examples are names.

    An SVM would come to much the same, and a taxonomy has thousands.
    """
    centres = csr_array(examples.memberships(width)[:, classes].T) @ examples.full
    bias = np.full(len(classes), NAME_BIAS, np.float32)
    return Margins(
        unit_rows(centres, NAME_LENGTH), bias, csr_array((len(classes), len(examples.keys)), dtype=np.float32)
    )


def _fit_chunk(examples: Examples, targets: np.ndarray, classes: np.ndarray, with_leave_out: bool) -> Margins:
    """Return these classes' margins.

    A first round trains against the products nearest to each class's centre, a second against those it then
    mistakes.
    """
    (count, width), labels = examples.full.shape, np.ascontiguousarray(examples.labels.T)
    centres = csr_array(examples.memberships(len(targets))[:, classes].T) @ examples.full
    positives = [np.flatnonzero(labels[targets[label]] == label) for label in classes]

    def hard_negatives(place: int, scores: np.ndarray, allowed: np.ndarray | bool) -> np.ndarray:
        label = labels[targets[classes[place]]]
        allowed = allowed & (label != NO_LABEL) & (label != classes[place])
        return _highest(scores, allowed, min(NEGATIVES + NEGATIVES_PER_POSITIVE * len(positives[place]), MAX_NEGATIVES))

    drafts, biases, negatives = [], [], []
    for place, nearness in enumerate(_scores_by_class(centres, examples.full)):
        problem = Problem.of(examples, positives[place], hard_negatives(place, nearness, True))
        solution = solve(problem)
        drafts.append(_row(_pruned(solution.weights, width + 1), problem.features, width))
        biases.append(solution.bias)
        negatives.append(problem.rows[(problem.signs < 0) & (solution.slack > -NEAR_MARGIN)])

    fitted = []
    for place, margins in enumerate(_scores_by_class(csr_array(vstack(drafts)), examples.full)):
        mistaken = hard_negatives(place, margins, margins + biases[place] > -1)
        problem = Problem.of(examples, positives[place], np.union1d(negatives[place], mistaken))
        solution = solve(problem)
        weights = _row(_pruned(solution.weights, MAX_WEIGHTS // len(targets)), problem.features, width)
        changes = leave_out(problem, solution) if with_leave_out else np.zeros(len(problem.rows), np.float32)
        fitted.append(Margins(weights, np.array([solution.bias], np.float32), _row(changes, problem.rows, count)))
    return Margins.stack(fitted)


def _scores_by_class(weights: csr_array, vectors: csr_array) -> np.ndarray:
    return np.ascontiguousarray(Postings(weights).scores(vectors).T)
