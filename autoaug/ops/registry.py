"""How an operation is declared, found and run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from autoaug.errors import UserError, suggest
from autoaug.labels import NAMES_REMEDY
from autoaug.ops.corpus import Corpus
from autoaug.ops.rows import Rows
from autoaug.text.arrays import Ints, clear_of
from autoaug.text.batch import Batch
from autoaug.text.edits import Edits, apply
from autoaug.text.picking import Draw, Picker, each_word

Need = Literal["labels", "names", "model", "lexicon", "unlabeled", "tags"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    name: str
    function: Callable[..., Any]
    summary: str
    magnitude: str
    rewrites: bool
    pick: Picker | None
    learn: Callable[..., Any] | None
    needs: tuple[Need, ...]
    languages: tuple[str, ...] | None
    needs_with: Mapping[str, tuple[Any, ...]]
    keeps_label: bool
    feature: bool
    costly: bool
    asks: Callable[..., Any] | None

    @property
    def options(self) -> dict[str, Any]:
        """The options that a step may set, with their defaults."""
        parameters = inspect.signature(self.function).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    def checked(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options as the types of their parameters, since YAML gives every value as a string."""
        known, checked = self.options if options else {}, {}
        for name, value in options.items():
            if name not in known:
                raise UserError(
                    f"{self.name} has no option {name!r}. {suggest(name, known) if known else 'Remove it.'}"
                )
            kind = self.function.__annotations__.get(name, Any if known[name] is None else type(known[name]))
            try:
                checked[name] = TypeAdapter(Any if isinstance(kind, str) else kind).validate_python(value)
            except ValidationError as error:
                problem = "It takes an alias, not a path or an address" if name == "model" else error.errors()[0]["msg"]
                like = "" if known[name] is None else f", a value like {known[name]!r}"
                raise UserError(f"The option {name!r} of {self.name} cannot be {value!r}. {problem}{like}.") from None
        return checked

    def given(self, options: Mapping[str, Any]) -> "Operation":
        """This operation with what these options make it need."""
        more = tuple(need for name, needs in self.needs_with.items() if options.get(name) for need in needs)
        return replace(self, needs=self.needs + more) if more else self

    @property
    def requirements(self) -> list[str]:
        inside = ["FeatureLoss or FeatureTrainer"] * self.feature
        return [*self.needs, *(f"language {language}" for language in self.languages or ()), *inside]

    def lacks(self, corpus: Corpus) -> str | None:
        """Why this cannot run on these rows, with the remedy."""
        language, task = corpus.protection.language, corpus.task
        if "tags" in self.needs and (task.name != "tagging" or corpus.spans is None):
            return "needs tagged rows. Pass the tags or spans along with the texts."
        if (self.rewrites and task.has_spans) or ("labels" in self.needs and not task.by_class):
            return f"cannot keep the labels of the task {task.name} right."
        if self.feature and task.name != "classification":
            return f"acts inside a classifier of single texts, and the task is {task.name}."
        if self.languages is not None and language not in self.languages:
            return f"is for {', '.join(self.languages)} text only, and the language is {language}."
        if "labels" in self.needs and corpus.labels is None:
            return "needs the rows' labels. Pass them along with the texts."
        if "names" in self.needs and not any(corpus.names.values()):
            return f"needs class names, and the labels are bare codes. {NAMES_REMEDY}"
        if "lexicon" in self.needs and not corpus.lexicon:
            return "needs a lexicon. Supply one in dataset.yaml, as in `lexicon: {invoice: [bill]}`."
        if "unlabeled" in self.needs and not corpus.unlabeled:
            return "needs unlabelled texts. Supply them in dataset.yaml, as in `unlabeled: pool.txt`."
        return None

    def run(self, rows: Rows, learned: Any, options: Mapping[str, Any]) -> list[str]:
        """The rows' new texts. Their labelled spans are moved in place."""
        arguments = (learned,) if self.learn else ()
        if self.rewrites:
            pairs = zip(rows.texts, self.function(rows, *arguments, **options), strict=True)
            return [new if old.strip() and rows.protection.survives(old, new) else old for old, new in pairs]
        batch = Batch(rows.texts)
        batch.labels, labelled = rows.labels, batch.spans
        if rows.spans is not None:
            span_row = batch.mark(rows.spans, rows.labels)
            labelled = batch.spans
        picked = (self.pick or learned)(Draw(batch, rows.protection, labelled, rows.keys, rows.magnitude))
        if not len(picked):
            return rows.texts
        edits = self.function(picked, *arguments, **options)
        if rows.spans is not None:
            if "tags" not in self.needs:
                # Pickers spare the words of a span, and it may also have marks, or spaces at its ends.
                clear = clear_of(labelled, edits.start, edits.end)
                edits = Edits(edits.start[clear], edits.end[clear], edits.pieces[clear])
            origin: Ints = edits.moved(batch.row_start[span_row] - 1) + 1
            starts, ends = (
                edits.moved(labelled[:, 0]) - origin,
                edits.moved(labelled[:, 1], ends=True) - origin,
            )
            moved = zip(starts.tolist(), ends.tolist(), strict=True)
            rows.spans = [list(islice(moved, len(some))) for some in rows.spans]
        return apply(batch, edits)


OPERATIONS: dict[str, Operation] = {}


def operation(
    *,
    magnitude: str = "share of words edited",
    pick: Picker | None = each_word,
    rewrites: bool = False,
    learn: Callable[..., Any] | None = None,
    needs: tuple[Need, ...] = (),
    languages: tuple[str, ...] | None = None,
    needs_with: Mapping[str, tuple[Any, ...]] | None = None,
    keeps_label: bool = True,
    feature: bool = False,
    costly: bool = False,
    asks: Callable[..., Any] | None = None,
) -> Callable[[Function], Function]:
    """Registers a function as the operation of its name, with its docstring as the summary.

    An edit is given the `Picked` parts that `pick` drew and returns edits of them. With `rewrites`, it is
    given `Rows` and returns their new texts. What `learn` returns for the fitted rows is passed as a second
    argument; with `pick=None` it is the picker too. Keyword-only parameters become the step's options, and
    `needs_with` has what it needs when one of them is set. A `feature` operation is given a `Fired` step.

    A `costly` one runs a generator on each new text, so a search gives it original rows only. `asks` lists the
    prompts that `learn` will send, so that a run can count them before it starts.
    """

    def register(function: Function) -> Function:
        name = function.__name__
        taken = OPERATIONS.get(name)
        # Running a notebook's cell again redefines its own operation, which is fine.
        if taken and taken.function.__module__.startswith("autoaug."):
            raise UserError(f"There is a built-in operation named {name!r}. Give yours another name.")
        summary = (inspect.getdoc(function) or name).splitlines()[0]
        traits = needs, languages, needs_with or {}, keeps_label, feature, costly, asks
        OPERATIONS[name] = Operation(name, function, summary, magnitude, rewrites, pick, learn, *traits)
        return function

    return register


def find_operation(name: str) -> Operation:
    if name not in OPERATIONS:
        raise UserError(f"There is no operation {name!r}. {suggest(name, sorted(OPERATIONS))}")
    return OPERATIONS[name]
