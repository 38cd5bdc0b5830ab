"""A policy in a plain PyTorch loop. Every epoch sees new draws.

python examples/with_pytorch.py POLICY train.csv test.csv [STEPS]
"""

import csv
import sys
from itertools import chain, islice, repeat
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

from autoaug import AugmentedDataset

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
policy, train_file, test_file, *steps = sys.argv[1:]
train, test = (
    list(csv.DictReader(Path(file).read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    for file in (train_file, test_file)
)
classes = sorted({row["label"] for row in train})

torch.manual_seed(0)
tokenizer, encoder = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
head = torch.nn.Linear(encoder.config.hidden_size, len(classes))
optimizer = torch.optim.AdamW([{"params": encoder.parameters()}, {"params": head.parameters(), "lr": 2e-3}], 5e-5)


def logits_and_targets(batch):
    tokens = tokenizer(batch["text"], padding=True, truncation=True, max_length=128, return_tensors="pt")
    mask = tokens["attention_mask"][..., None]
    pooled = (encoder(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)
    return head(pooled), torch.tensor([classes.index(label) for label in batch["label"]])


loader = DataLoader(AugmentedDataset(train, policy), batch_size=16, shuffle=True)
encoder.train()
for batch in islice(chain.from_iterable(repeat(loader)), int(steps[0]) if steps else max(60, len(train) // 2)):
    torch.nn.functional.cross_entropy(*logits_and_targets(batch)).backward()
    optimizer.step()
    optimizer.zero_grad()

encoder.eval()
with torch.no_grad():
    results = map(logits_and_targets, DataLoader(test, batch_size=64))
    right = sum(int((logits.argmax(1) == targets).sum()) for logits, targets in results)
print(f"accuracy {right / len(test):.3f}")
