import datasets
import pytest
from conftest import LABELS, TEXTS, TRAIN, one_step
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BertConfig, Trainer, TrainingArguments

from autoaug import AugmentedDataset, UserError, augment_dataset
from autoaug.data.settings import DEFAULT_MODEL

POLICY = one_step("keyboard_typo")
HUB_ROWS = datasets.Dataset.from_list(TRAIN).class_encode_column("label")
both_adapters = pytest.mark.parametrize("adapter", [AugmentedDataset, augment_dataset])


def epochs(rows, count=3, **options):
    loader = DataLoader(rows, **{"batch_size": 5} | options)
    return [[text for batch in loader for text in batch["text"]] for _ in range(count)]


@both_adapters
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 1},
        {"num_workers": 4},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"},
    ],
    ids=str,
)
def test_each_epoch_is_fresh_and_the_same_for_any_workers(adapter, options):
    expected = epochs(AugmentedDataset(TRAIN, POLICY))
    assert epochs(adapter(HUB_ROWS, POLICY), **options) == expected
    assert expected[0] == POLICY.fit([])(TEXTS)
    assert all(len(set(draws)) == 3 for draws in zip(*expected, strict=True))


def test_rows_keep_their_shape():
    policy = one_step("class_name", 1)
    assert AugmentedDataset(list(zip(TEXTS, LABELS, strict=True)), policy)[-1] == (LABELS[-1], LABELS[-1])
    assert AugmentedDataset(["a b"], one_step("word_swap", 1))[0] == "b a"
    assert AugmentedDataset(HUB_ROWS, policy)[0] == {"text": LABELS[0], "label": HUB_ROWS[0]["label"]}
    assert [row["text"] for row in AugmentedDataset(HUB_ROWS.to_pandas().assign(label=LABELS), policy)] == LABELS


def test_a_real_dataset_can_be_sliced_and_shuffled():
    rows = augment_dataset(HUB_ROWS, one_step("class_name", 1)).shuffle(seed=0).select(range(8))
    assert isinstance(rows, datasets.Dataset)
    assert rows[:]["text"] == rows.features["label"].int2str(rows[:]["label"]) == list(rows["text"])
    assert HUB_ROWS["text"] == TEXTS


def test_a_real_dataset_keeps_changes_to_its_other_columns_and_never_goes_quietly_unaugmented():
    rows = augment_dataset(HUB_ROWS, one_step("class_name", 1))
    changed = rows.rename_column("label", "labels").add_column("weight", [2] * 32)
    assert changed[0] == {"text": LABELS[0], "labels": HUB_ROWS[0]["label"], "weight": 2}
    assert not isinstance(rows.with_format("torch")[0]["text"], str)


def test_the_keywords_of_fit_reach_it():
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    rows = AugmentedDataset([{"text": "ist nicht gut"}], one_step("word_blank", 1), tokenizer=tokenizer, language="de")
    assert rows[0]["text"] == "_ nicht _"


@pytest.mark.parametrize("rows", ["train.csv", {"text": ["a"]}, iter(TRAIN)], ids=["path", "columns", "stream"])
def test_other_containers_are_refused(rows):
    with pytest.raises(UserError, match="list, a dataset or a DataFrame"):
        AugmentedDataset(rows, POLICY)


def test_tokenised_rows_need_the_tokenizer():
    with pytest.raises(UserError, match="tokenizer="):
        AugmentedDataset([{"text": "a", "input_ids": [1]}], POLICY)


@both_adapters
@pytest.mark.parametrize("pads", [True, False])
def test_a_stock_trainer_sees_fresh_rows_and_clean_evaluation(tmp_path, adapter, pads):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    config = BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=1, intermediate_size=16, num_labels=4)
    model, seen = AutoModelForSequenceClassification.from_config(config), {True: [], False: []}

    def record(module, _, inputs):
        seen[module.training] += tokenizer.batch_decode(inputs["input_ids"], skip_special_tokens=True)

    model.register_forward_pre_hook(record, with_kwargs=True)
    rows = HUB_ROWS.map(lambda batch: tokenizer(batch["text"], padding=True), batched=True)
    trainer = Trainer(
        model,
        TrainingArguments(str(tmp_path)),
        train_dataset=adapter(rows, POLICY, tokenizer=tokenizer),
        eval_dataset=rows,
        processing_class=tokenizer if pads else None,
    )
    trainer.train()
    trainer.evaluate()
    assert len(set(seen[True])) == len(seen[True]) == 3 * 32
    assert seen[False] == tokenizer.batch_decode(list(rows["input_ids"]), skip_special_tokens=True)
