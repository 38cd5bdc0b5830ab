"""How an operation is declared, found and run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeVar

import numpy as np

from autoaug.errors import UserError, suggest
from autoaug.labels import NAMES_REMEDY
from autoaug.ops.corpus import Corpus
from autoaug.ops.rows import Rows
from autoaug.text.arrays import Ints, lengths
from autoaug.text.batch import Batch
from autoaug.text.edits import apply
from autoaug.text.picking import Draw, Picker, each_word

Need = Literal["labels", "names", "model", "lexicon"]
Function = TypeVar("Function", bound=Callable[..., Any])
_NO_SPANS = np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Operation:
    name: str
    function: Callable[..., Any]
    summary: str
    magnitude: str
    rewrites: bool
    pick: Picker | None
    learn: Callable[[Corpus], Any] | None
    needs: tuple[Need, ...]
    languages: tuple[str, ...] | None

    @property
    def options(self) -> dict[str, Any]:
        """The options that a step may set, with their defaults."""
        parameters = inspect.signature(self.function).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    @property
    def requirements(self) -> list[str]:
        return [*self.needs, *(f"language {language}" for language in self.languages or ())]

    def lacks(self, corpus: Corpus) -> str | None:
        """Why this cannot run on these rows, with the remedy."""
        language = corpus.protection.language
        if self.languages is not None and language not in self.languages:
            return f"is for {', '.join(self.languages)} text only, and the language is {language}."
        if "labels" in self.needs and corpus.labels is None:
            return "needs the rows' labels. Pass them along with the texts."
        if "names" in self.needs and not any(corpus.names.values()):
            return f"needs class names, and the labels are bare codes. {NAMES_REMEDY}"
        if "lexicon" in self.needs and not corpus.lexicon:
            return "needs a lexicon. Supply one in dataset.yaml, as in `lexicon: {invoice: [bill]}`."
        return None

    def run(self, rows: Rows, learned: Any, options: Mapping[str, Any]) -> list[str]:
        """The rows' new texts. Their labelled spans are moved in place."""
        arguments = (learned,) if self.learn else ()
        if self.rewrites:
            pairs = zip(rows.texts, self.function(rows, *arguments, **options), strict=True)
            return [new if old.strip() and rows.protection.survives(old, new) else old for old, new in pairs]
        batch = Batch(rows.texts)
        labelled, span_row = _NO_SPANS, _NO_SPANS[:, 0]
        if rows.spans is not None:
            span_row = np.arange(len(rows.spans)).repeat(lengths(rows.spans))
            labelled = np.array([span for some in rows.spans for span in some], np.int64).reshape(-1, 2)
            labelled += batch.row_start[span_row, None]
        picked = (self.pick or learned)(Draw(batch, rows.protection, labelled, rows.keys, rows.magnitude))
        if not len(picked):
            return rows.texts
        edits = self.function(picked, *arguments, **options)
        if rows.spans is not None:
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
    learn: Callable[[Corpus], Any] | None = None,
    needs: tuple[Need, ...] = (),
    languages: tuple[str, ...] | None = None,
) -> Callable[[Function], Function]:
    """Registers a function as the operation of its name, with its docstring as the summary.

    An edit is given the `Picked` parts that `pick` drew and returns edits of them. With `rewrites`, it is
    given `Rows` and returns their new texts. What `learn` returns for the fitted rows is passed as a second
    argument; with `pick=None` it is the picker too. Keyword-only parameters become the step's options.
    """

    def register(function: Function) -> Function:
        name = function.__name__
        taken = OPERATIONS.get(name)
        # Running a notebook's cell again redefines its own operation, which is fine.
        if taken and taken.function.__module__.startswith("autoaug."):
            raise UserError(f"There is a built-in operation named {name!r}. Give yours another name.")
        summary = (inspect.getdoc(function) or name).splitlines()[0]
        OPERATIONS[name] = Operation(name, function, summary, magnitude, rewrites, pick, learn, needs, languages)
        return function

    return register


def find_operation(name: str) -> Operation:
    if name not in OPERATIONS:
        raise UserError(f"There is no operation {name!r}. {suggest(name, sorted(OPERATIONS))}")
    return OPERATIONS[name]
