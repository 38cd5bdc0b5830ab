"""A policy: plain data that says how to augment."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from autoaug.augmenter import Augmenter, Fitted, as_rows, as_texts
from autoaug.data.settings import Lexicon, Term, TextSettings
from autoaug.documents import Document, StrPath, read_document, shipped_or_file, validated, write_json
from autoaug.errors import UserError
from autoaug.labels import LabelNames, class_names, plain
from autoaug.ops import Operation, find_operation
from autoaug.ops.corpus import Corpus
from autoaug.tasks import Task, TaskName, task_of
from autoaug.text.protection import Protection

FORMAT = 1
Share = Annotated[float, Field(ge=0, le=1)]
OperationName = Annotated[str, AfterValidator(lambda name: find_operation(name).name)]


class Step(Document):
    op: OperationName
    probability: Share
    magnitude: Share
    options: dict[str, Any] = Field(default_factory=dict)

    @field_validator("options")
    @classmethod
    def _known_options(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return find_operation(info.data["op"]).checked(options) if "op" in info.data else options

    @property
    def operation(self) -> Operation:
        return find_operation(self.op).given(self.options)

    @property
    def alias(self) -> str | None:
        """Of the model that a built-in step runs, if that may be another than the encoder."""
        op = find_operation(self.op)
        return (op.options | self.options).get("model") if op.function.__module__.startswith("autoaug.") else None

    @property
    def active(self) -> bool:
        return self.probability > 0 and self.magnitude > 0


class Policy(Document):
    """Each example draws one sub-policy, whose steps run in order, each with its probability."""

    format: int = FORMAT
    sub_policies: tuple[tuple[Step, ...], ...]
    protect: tuple[Term, ...] = ()
    provenance: dict[str, Any] = Field(default_factory=dict)

    @field_validator("format")
    @classmethod
    def _known_format(cls, number: int) -> int:
        if number != FORMAT:
            raise UserError(f"This version reads format {FORMAT}, not {number}. Upgrade autoaug.")
        return number

    @classmethod
    def load(cls, path: StrPath) -> "Policy":
        """Reads a policy file, or the shipped policy of this name."""
        file = shipped_or_file(path, "policies", ".json")
        return cls.from_dict(read_document(file), file)

    @classmethod
    def of(cls, policy: "Policy | StrPath") -> "Policy":
        return policy if isinstance(policy, Policy) else cls.load(policy)

    @classmethod
    def from_dict(cls, data: Any, source: object = "policy") -> "Policy":
        return validated(cls, data, source)

    def to_dict(self) -> dict[str, Any]:
        return {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)

    def save(self, path: StrPath) -> None:
        write_json(Path(path), self.to_dict())

    @property
    def steps(self) -> list[Step]:
        """The steps that can change a text."""
        return [step for sub_policy in self.sub_policies for step in sub_policy if step.active]

    @property
    def shares(self) -> list[tuple[Step, float]]:
        """Each of those steps with the share of rows that it runs on."""
        return [(step, step.probability / len(self.sub_policies)) for step in self.steps]

    @property
    def feature_steps(self) -> list[Step]:
        return [step for step in self.steps if step.operation.feature]

    def text_only(self) -> "Policy":
        """Without the steps that act inside the model. The others draw as they did."""
        off = {"probability": 0.0}
        steps = ((s.model_copy(update=off) if s.operation.feature else s for s in some) for some in self.sub_policies)
        return self.model_copy(update={"sub_policies": tuple(map(tuple, steps))})

    def needs(self, need: str) -> bool:
        return any(need in step.operation.needs for step in self.steps)

    @property
    def reads_pool(self) -> bool:
        """`consistency` does not need unlabelled texts, but uses any that there are."""
        return self.needs("unlabeled") or any(step.op == "consistency" for step in self.steps)

    @property
    def learns(self) -> bool:
        """Whether the rows that it is fitted on can make any difference."""
        return self.needs("labels") or self.reads_pool or any(step.operation.learn for step in self.steps)

    def require_kept_labels(self) -> None:
        for step in self.steps:
            if not step.operation.keeps_label:
                raise UserError(f"The policy's step {step.op} turns the meaning round, so it is for negatives only.")

    def fit(
        self,
        texts: Iterable[Any],
        labels: Iterable[Any] | None = None,
        *,
        task: TaskName | None = None,
        label_names: LabelNames | None = None,
        language: str | None = None,
        model: StrPath | None = None,
        lexicon: Lexicon | StrPath | None = None,
        unlabeled: Iterable[str] | StrPath | None = None,
        models: Mapping[str, Any] | None = None,
        dataset: StrPath | None = None,
    ) -> Augmenter:
        """Learns what the steps need from these rows alone.

        `dataset` names a dataset.yaml to take the other arguments, and its protected terms, from.
        """
        given = {"label_names": label_names, "language": language, "model": model, "lexicon": lexicon}
        given |= {"task": task, "unlabeled": unlabeled, "models": models}
        settings: dict[str, Any] = {}
        if dataset is not None:
            from autoaug.data.dataset import text_settings

            settings = dict(
                text_settings(dataset, with_names=label_names is None and labels is not None, with_pool=self.reads_pool)
            )
        if not settings.get("label_names"):
            # The column of a Hugging Face dataset knows its ClassLabel.
            settings["label_names"] = getattr(getattr(labels, "features", None), "names", None)
        settings |= {key: value for key, value in given.items() if value is not None}
        if labels is not None:
            self.require_kept_labels()
        found = validated(TextSettings, settings, "fit")
        return self.fit_corpus(make_corpus(texts, labels, found, self.protect, learn_labels=self.learns))

    def check(self, corpus: Corpus) -> None:
        for step in self.steps:
            if reason := step.operation.lacks(corpus):
                raise UserError(f"The policy's step {step.op} {reason}")

    def fit_corpus(self, corpus: Corpus) -> Augmenter:
        self.check(corpus)

        def fitted(step: Step) -> Fitted | None:
            if not step.active:
                return None
            op = step.operation
            learned = corpus.learn(op.learn, step.options) if op.learn else None
            return Fitted(op, step.probability, step.magnitude, step.options, learned)

        steps = [[fitted(step) for step in sub_policy] for sub_policy in self.sub_policies]
        classes = frozenset(corpus.names) if self.needs("labels") else None
        pool = corpus.unlabeled if self.feature_steps and self.reads_pool else ()
        return Augmenter(steps, corpus.protection, classes, corpus.task, pool)


NO_AUGMENTATION = Policy.model_construct(sub_policies=())


def make_corpus(
    texts: Iterable[Any],
    labels: Iterable[Any] | None,
    settings: TextSettings,
    protect: Iterable[str] = (),
    *,
    task: Task | None = None,
    learn_labels: bool = True,
) -> Corpus:
    """The task, unless it is given, follows from the settings or from the shape of the rows."""
    rows, given = as_rows(texts), None if labels is None else plain(labels)
    if not task:
        # A row with no entities does not show whether its list would hold spans or labels.
        label = next(
            (label for label in given or () if not isinstance(label, list | tuple) or len(label)), given and given[0]
        )
        task = task_of(rows[0] if rows else "", label if given else None, settings.task, settings.label_names)
    keys = task.keys(given, len(rows)) if given is not None and learn_labels and task.by_class else None
    spans = None
    if task.name == "tagging" and given is not None:
        if len(given) != len(rows):
            raise UserError(f"There are {len(rows)} texts and {len(given)} lists of tags. Give one for each text.")
        spans = list(map(task.spans, rows, given))
    fields = as_texts(rows if task.reads == "text" else [field for row in rows for field in task.fields(row)])
    names = class_names(sorted({key for key in keys or () if key is not None}), settings.label_names)
    protection = Protection([*protect, *settings.protect], settings.language)
    return Corpus(fields, keys, spans, names, protection, settings, task)
