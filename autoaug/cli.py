"""The `autoaug` command. Each subcommand imports what it needs, so that `--help` is quick."""

import io
import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from autoaug.errors import UserError, printable

app = typer.Typer(
    help="Finds the text-augmentation policy that really helps your dataset, or says that none does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
PolicyName = Annotated[str, Argument(metavar="POLICY", help="A policy file, or the name of a shipped policy.")]
DatasetFile = Annotated[Path, Argument(metavar="DATASET", help="A dataset.yaml, or a data file.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


def _say(*paragraphs: str) -> None:
    print(printable("\n\n".join(paragraphs)))


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, Option("--version", help="Print the version and exit.")] = False) -> None:
    if version:
        from importlib import metadata

        print(metadata.version("autoaug"))
        raise typer.Exit


@app.command()
def search(
    datasets: Annotated[
        list[Path], Argument(metavar="DATASET...", help="A dataset.yaml or a data file, or several for one policy.")
    ],
    out: Annotated[Path, Option(help="The run folder. The same command resumes it.")] = Path("run"),
    seed: Seed = 0,
    trials: Annotated[int | None, Option(min=1, help="How many policies to try (default 100).")] = None,
    minutes: Annotated[float | None, Option(help="About how long the whole search may take.")] = None,
    space: Annotated[str | None, Option(help="A space file, or the name of a shipped space.")] = None,
    start: Annotated[str | None, Option("--from", metavar="POLICY", help="A policy to try first.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="A running Ray cluster: HOST:PORT, or auto.")] = None,
) -> None:
    """Find the best policy for a dataset and say whether it helps."""
    from autoaug import running
    from autoaug.report.wording import describe_policy, describe_result, usage

    try:
        result = running.search(
            datasets, out=out, seed=seed, trials=trials, minutes=minutes, space=space, start=start, ray=ray
        )
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise
    saved = f"{result.trials} trials in {result.seconds:.0f} s. Saved in {out}: policy.json, result.json, report.html."
    how = [] if result.verdict == "no gain" else [usage(result.policy, out / "policy.json", datasets[0], result.task)]
    _say(describe_policy(result.policy), describe_result(result), *how, saved)


@app.command()
def evaluate(
    policy: PolicyName,
    dataset: DatasetFile,
    seeds: Annotated[int | None, Option(min=1, help="Trainings of each side (default 4, or 1 for each fold).")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="A folder for the result and both sides' predictions.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Train with and without a policy, and compare."""
    from autoaug.report.wording import describe_policy, describe_result
    from autoaug.tuning import evaluation

    result = evaluation.evaluate(policy, dataset, seeds=seeds, seed=seed, out=out)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        _say(describe_policy(result.policy), describe_result(result))


@app.command()
def apply(
    policy: PolicyName,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Training rows as CSV, JSON Lines, Parquet, Excel or the like.")
    ],
    out: Annotated[Path, Option(help="The file to write, in the format of its extension.")],
    copies: Annotated[int | None, Option(min=0, help="Copies of each row (default 1, or 0 with --balance).")] = None,
    seed: Seed = 0,
    text: Annotated[
        list[str] | None, Option(metavar="COL", help="The text column (default text); twice for pairs.")
    ] = None,
    label: Annotated[str | None, Option(metavar="COL", help="The label column (default label).")] = None,
    dataset: Annotated[Path | None, Option(help="A dataset.yaml with the columns, class names and lexicon.")] = None,
    balance: Annotated[bool, Option("--balance", help="Bring rare classes up to the commonest.")] = False,
    no_originals: Annotated[bool, Option("--no-originals", help="Write only the copies.")] = False,
    text_only: Annotated[bool, Option("--text-only", help="Leave out steps that act inside the model.")] = False,
) -> None:
    """Write a file's rows with augmented copies."""
    from autoaug.policy import Policy
    from autoaug.progress import progress_bar
    from autoaug.training.applying import apply_policy

    with progress_bar(shown=True) as bar:
        summary = apply_policy(
            Policy.load(policy),
            file,
            out,
            bar,
            copies=copies,
            seed=seed,
            text=text or (),
            label=label,
            dataset=dataset,
            balance=balance,
            originals=not no_originals,
            text_only=text_only,
        )
    originals = "" if no_originals else f"{summary.rows:,} originals and "
    skipped = f" Rows with no text or no label: {summary.skipped:,}." if summary.skipped else ""
    _say(
        f"Wrote {originals}{summary.copies:,} copies to {out}. "
        f"Copies equal to their source: {summary.unchanged:,}.{skipped}"
    )


@app.command()
def show(
    policy: PolicyName,
    text: Annotated[str | None, Option(help="A text to edit in place of the samples.")] = None,
    label: Annotated[str | None, Option(help="That text's label, for steps that use the class.")] = None,
    dataset: Annotated[Path | None, Option(help="A dataset.yaml whose rows to fit on and show.")] = None,
) -> None:
    """Put a policy into words, with example edits."""
    from rich.console import Console

    from autoaug.policy import Policy
    from autoaug.report.showing import examples
    from autoaug.report.wording import describe_policy

    loaded, console = Policy.load(policy), Console(soft_wrap=True)
    lines = list(examples(loaded, text, label, dataset, marks=console.color_system is None or console.no_color))
    _say(describe_policy(loaded))
    for line in lines:
        console.print(line)


@app.command()
def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A file of labelled rows.")],
    out: Annotated[Path | None, Option(help="The file to write (default dataset.yaml beside FILE).")] = None,
) -> None:
    """Write a commented dataset.yaml for a data file."""
    from autoaug.data import guessing

    written = guessing.init(file, out)
    _say(f"Wrote {written}. Look it over, and then run:", f"  autoaug search {shlex.quote(str(written))}")


@app.command()
def ops() -> None:
    """List the operations, and what each one's magnitude means."""
    from autoaug.ops import OPERATIONS

    for name, op in sorted(OPERATIONS.items()):
        needs = f" Needs: {', '.join(op.requirements)}." if op.requirements else ""
        _say(f"{name:20}{op.summary}{needs}\n{'':20}Magnitude: {op.magnitude}.")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (UserError, OSError) as error:
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
        )
        print(printable(f"Error: {message}"), file=sys.stderr)
        sys.exit(2)
