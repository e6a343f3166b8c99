"""`treeplan evaluate`."""

import sys
from json import dumps
from typing import Annotated, Literal

from cyclopts import Parameter

from treeplan.cli.flags import ColumnFlags, EditFlags
from treeplan.errors import UsageError
from treeplan.settings import Columns


def evaluate(
    *,
    input: str,
    model: str | None = None,
    predictions: str | None = None,
    json: bool = False,
    report: str | None = None,
    min: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    tokenize: Literal["13a", "none"] = "13a",
    edit: EditFlags = EditFlags(),
    columns: ColumnFlags = Columns(),
) -> None:
    """Score a model, or its predictions, against reference texts.

    Args:
        input: Parquet records with their reference texts.
        model: A phrasebook, a training run's folder, "restaurants" or "wikipedia".
        predictions: Instead of a model: an output folder, or a table with id and description.
        json: Print one JSON object.
        report: Also write an HTML page to this path.
        min: METRIC=VALUE. Exit with status 3 if bleu, rouge_l, rouge_4, parent or ok is lower.
        tokenize: How BLEU and PARENT split texts; none splits at spaces only.
    """
    if (model is None) == (predictions is None):
        raise UsageError("evaluate takes one of --model and --predictions.", "Give exactly one of the two.")
    if model is None and edit != EditFlags():
        raise UsageError("--phrases and --null-values change how a model writes.", "Give --model, or leave them out.")

    from treeplan import storage
    from treeplan.metrics.scores import score
    from treeplan.reports.evaluation import Evaluation, ReferenceSet, enforce_minimums, parse_minimums
    from treeplan.reports.evaluation_page import evaluation_page
    from treeplan.reports.pages import page_url
    from treeplan.reports.predictions import read_predictions
    from treeplan.reports.terminal import show

    minimums = parse_minimums(min or [])
    page = None if report is None else page_url(report)
    subject = storage.expand(model or predictions or "")
    if model is None:
        references = ReferenceSet.load(storage.expand(input), columns, need_ids=True)
        engine, texts = None, references.match(read_predictions(subject), subject)
    else:
        from treeplan.inference.card import model_keys
        from treeplan.opening import open_engine

        engine = open_engine(subject, edits=edit.read())
        references = ReferenceSet.load(storage.expand(input), columns, need_ids=False, keys=model_keys(engine.card))
        texts = references.describe(engine)

    scores = score([prediction.text for prediction in texts], references.examples, tokenize)
    evaluation = Evaluation(subject, references, texts, scores)
    if json:
        print(dumps(evaluation.summary()))
    else:
        show(*evaluation.for_terminal())
    if page:
        storage.write_bytes(page, evaluation_page(evaluation, engine).encode())
        print(f"Report: {page}", file=sys.stderr)
    enforce_minimums(evaluation.summary(), minimums)
