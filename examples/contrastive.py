"""Contrastive training of a sentence-transformers model on two views of each text and a hard negative.

python examples/contrastive.py texts.csv OUT_FOLDER [STEPS]
"""

import csv
import sys
from pathlib import Path

from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

from autoaug import Policy, contrastive_dataset

file, out, *steps = sys.argv[1:]
with Path(file).open(newline="", encoding="utf-8-sig") as rows:
    texts = [row["text"] for row in csv.DictReader(rows)]

edits = [[{"op": op, "probability": 1, "magnitude": 0.2}] for op in ("synonym_replace", "word_delete", "misspell")]
triplets = contrastive_dataset(texts, Policy.from_dict({"sub_policies": edits}), negatives=True)

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
arguments = SentenceTransformerTrainingArguments(
    out, max_steps=int(steps[0]) if steps else 100, per_device_train_batch_size=8, save_strategy="no"
)
SentenceTransformerTrainer(model, arguments, train_dataset=triplets, loss=MultipleNegativesRankingLoss(model)).train()
model.save(out)

anchor, positive, negative = map(model.encode, triplets[:].values())
nearer = model.similarity_pairwise(anchor, positive) > model.similarity_pairwise(anchor, negative)
print(f"accuracy {nearer.float().mean():.3f}")
