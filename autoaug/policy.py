"""A policy: plain data that says how to augment."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from autoaug.augmenter import Augmenter, Fitted, as_texts
from autoaug.data.settings import Lexicon, Term, TextSettings
from autoaug.documents import Document, StrPath, read_document, shipped_or_file, validated, write_json
from autoaug.errors import UserError, suggest
from autoaug.labels import LabelNames, class_names, label_keys
from autoaug.ops import find_operation
from autoaug.ops.corpus import Corpus
from autoaug.text.protection import Protection

FORMAT = 1
Share = Annotated[float, Field(ge=0, le=1)]
OperationName = Annotated[str, AfterValidator(lambda name: find_operation(name).name)]


class Step(Document):
    op: OperationName
    probability: Share
    magnitude: Share
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _known_options(self) -> Self:
        known = find_operation(self.op).options if self.options else {}
        for name, value in self.options.items():
            if name not in known:
                raise UserError(f"{self.op} has no option {name!r}. {suggest(name, known) if known else 'Remove it.'}")
            if isinstance(known[name], str) != isinstance(value, str) and known[name] is not None:
                raise UserError(f"The option {name!r} of {self.op} takes a value like {known[name]!r}.")
        return self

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

    def needs(self, need: str) -> bool:
        return any(need in find_operation(step.op).needs for step in self.steps)

    @property
    def learns(self) -> bool:
        """Whether the rows that it is fitted on can make any difference."""
        return self.needs("labels") or any(find_operation(step.op).learn for step in self.steps)

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Any] | None = None,
        *,
        label_names: LabelNames | None = None,
        language: str | None = None,
        model: StrPath | None = None,
        lexicon: Lexicon | StrPath | None = None,
        dataset: StrPath | None = None,
    ) -> Augmenter:
        """Learns what the steps need from these rows alone.

        `dataset` names a dataset.yaml to take the other arguments, and its protected terms, from.
        """
        given = {"label_names": label_names, "language": language, "model": model, "lexicon": lexicon}
        settings: dict[str, Any] = {}
        if dataset is not None:
            from autoaug.data.dataset import text_settings

            settings = dict(text_settings(dataset, with_names=self.needs("labels") and label_names is None))
        if not settings.get("label_names"):
            # The column of a Hugging Face dataset knows its ClassLabel.
            settings["label_names"] = getattr(getattr(labels, "features", None), "names", None)
        settings |= {key: value for key, value in given.items() if value is not None}
        labels = labels if self.learns else None
        return self.fit_corpus(make_corpus(texts, labels, validated(TextSettings, settings, "fit"), self.protect))

    def check(self, corpus: Corpus) -> None:
        for step in self.steps:
            if reason := find_operation(step.op).lacks(corpus):
                raise UserError(f"The policy's step {step.op} {reason}")

    def fit_corpus(self, corpus: Corpus) -> Augmenter:
        self.check(corpus)

        def fitted(step: Step) -> Fitted | None:
            if not step.active:
                return None
            op = find_operation(step.op)
            learned = corpus.learn(op.learn) if op.learn else None
            return Fitted(op, step.probability, step.magnitude, step.options, learned)

        steps = [[fitted(step) for step in sub_policy] for sub_policy in self.sub_policies]
        return Augmenter(steps, corpus.protection, frozenset(corpus.names) if self.needs("labels") else None)


NO_AUGMENTATION = Policy.model_construct(sub_policies=())


def make_corpus(
    texts: Iterable[str], labels: Iterable[Any] | None, settings: TextSettings, protect: Iterable[str] = ()
) -> Corpus:
    rows = as_texts(texts)
    keys = None if labels is None else label_keys(labels, len(rows))
    names = class_names(sorted(set(keys or ())), settings.label_names)
    protection = Protection([*protect, *settings.protect], settings.language)
    return Corpus(rows, keys, names, protection, settings.model, settings.lexicon)
