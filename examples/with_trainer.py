"""A policy in a stock transformers.Trainer, ending with a saved model.

python examples/with_trainer.py POLICY train.csv test.csv OUT_FOLDER [STEPS]
"""

import csv
import sys
from pathlib import Path

from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

from autoaug import AugmentedDataset

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
policy, train_file, test_file, out, *steps = sys.argv[1:]


def read(file):
    with Path(file).open(newline="", encoding="utf-8-sig") as rows:
        return Dataset.from_list([{"text": row["text"], "label": row["label"]} for row in csv.DictReader(rows)])


# A ClassLabel turns labels into numbers and keeps their names, which class-aware steps use.
train = read(train_file).class_encode_column("label")
classes = train.features["label"]
tokenizer = AutoTokenizer.from_pretrained(MODEL)
test = read(test_file).map(
    lambda row: {"label": classes.str2int(row["label"]), **tokenizer(row["text"], truncation=True, max_length=128)}
)

set_seed(0)
model = AutoModelForSequenceClassification.from_pretrained(MODEL, id2label=dict(enumerate(classes.names)))
# The stock head starts out timid, and on a few rows the default three epochs are a handful of steps.
# So count steps, not epochs, and train well above the default rate.
arguments = TrainingArguments(
    out,
    max_steps=int(steps[0]) if steps else max(150, len(train)),
    learning_rate=1e-4,
    warmup_steps=10,
    per_device_train_batch_size=16,
    save_strategy="no",
)
trainer = Trainer(
    model,
    arguments,
    train_dataset=AugmentedDataset(train, policy, tokenizer=tokenizer, max_length=128),
    eval_dataset=test,
    processing_class=tokenizer,
    compute_metrics=lambda found: {"accuracy": (found.predictions.argmax(1) == found.label_ids).mean()},
)
trainer.train()
trainer.save_model(out)
print(f"accuracy {trainer.evaluate()['eval_accuracy']:.3f}")
