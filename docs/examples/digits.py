"""Classify scikit-learn's handwritten digits with the help of four operators.

ndtri turns pixel ranks into normal scores, one_hot makes smoothed labels, eltwise blends three
classifiers, and kl_div scores them. Each result is compared with SciPy or NumPy in float64.
"""

import numpy as np
from scipy import special, stats
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import ascend_ops

CLASSES = 10
SMOOTHING = 0.02
BLEND = [0.4, 0.2, 0.4]


def report_distance(operator: str, result: np.ndarray, source: str, expected: np.ndarray) -> None:
    distance = np.abs(result - expected).max()
    print(f"{operator:<8} {result.dtype} {result.shape!s:<11} is within {distance:.1e} of {source}")


def main() -> None:
    pixels, digits = load_digits(return_X_y=True)
    train = np.arange(len(digits)) % 3 != 0
    answers = digits[~train]
    runtime = ascend_ops.runtime_info()
    print(f"{len(digits)} images; {runtime['isa']} kernels on {runtime['threads']} threads\n")

    quantiles = (stats.rankdata(pixels, axis=0) / (len(pixels) + 1)).astype(np.float32)
    scores = ascend_ops.ndtri(quantiles)
    report_distance("ndtri", scores, "scipy.special.ndtri", special.ndtri(quantiles.astype(float)))

    off = SMOOTHING / CLASSES
    on = 1 - SMOOTHING + off
    labels = ascend_ops.one_hot(answers, CLASSES, on, off)
    report_distance("one_hot", labels, "np.eye", np.where(np.eye(CLASSES)[answers], on, off))

    classifiers = {
        "logistic regression": LogisticRegression(max_iter=1000),
        "linear discriminant": LinearDiscriminantAnalysis(),
        "nearest neighbours": KNeighborsClassifier(),
    }
    predictions = {}
    for name, classifier in classifiers.items():
        probabilities = classifier.fit(scores[train], digits[train]).predict_proba(scores[~train])
        # Ruling a class out altogether would make the divergence from smoothed labels infinite.
        predictions[name] = (probabilities * (1 - SMOOTHING) + off).astype(np.float32)
    members = list(predictions.values())
    predictions["blend"] = blend = ascend_ops.eltwise(members, "sum", BLEND)
    report_distance("eltwise", blend, "np.average", np.average(members, axis=0, weights=BLEND))

    log_blend = np.log(blend)
    terms = ascend_ops.kl_div(log_blend, labels, "none")
    expected = special.rel_entr(labels.astype(float), np.exp(log_blend.astype(float)))
    report_distance("kl_div", terms, "scipy.special.rel_entr", expected)

    print(f"\n{f'{len(answers)} held-out images':<20} accuracy  KL from the labels")
    for name, probabilities in predictions.items():
        accuracy = np.mean(probabilities.argmax(axis=1) == answers)
        divergence = ascend_ops.kl_div(np.log(probabilities), labels, "batchmean")
        print(f"{name:<20} {accuracy:8.1%}  {divergence:.4f}")


if __name__ == "__main__":
    main()
