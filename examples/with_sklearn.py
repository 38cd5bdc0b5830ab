"""A scikit-learn pipeline as the trainer of a search, so that the verdict is about that pipeline.

python examples/with_sklearn.py dataset.yaml [TRIALS]
"""

import sys

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from autoaug import search

DRAWS = 20


def train(rows, augment, held_out, seed):
    # The baseline comes here too, with an augmenter that changes nothing, so both sides get as many rows.
    texts, labels = rows.texts * DRAWS, rows.labels * DRAWS
    model = make_pipeline(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)), LogisticRegression(max_iter=500))
    return model.fit(augment(texts, labels, seed=seed), labels).predict_proba(held_out)


dataset, *trials = sys.argv[1:]
result = search(dataset, trainer=train, trials=int(trials[0]) if trials else None)
print(f"accuracy {(result.baseline + result.gain) / 100:.3f}, gain {result.gain:+.1f} points: {result.verdict}")
