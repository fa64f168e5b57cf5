"""`weakgraph predict`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from weakgraph.bench.utils.errors import InputError

SETTING_HELP = "Selects the setting, if the sweep has several values."
PREDICTION_HEADERS = (b"id,class,label,best_candidate,", b"id,class,p_", b'id,class,"p_')
"""Only a file that starts with one of these is overwritten."""


def command(
    directory: Annotated[
        Path, typer.Argument(help="A results directory, or a saved model.", show_default=False)
    ],
    data: Annotated[
        str | None, typer.Option(help="New graphs to predict, instead of the sweep's dataset.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write; by default one in DIRECTORY.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="A new directory to save the model in.")] = None,
    dataset: Annotated[str | None, typer.Option(help=SETTING_HELP)] = None,
    shots: Annotated[str | None, typer.Option(help=SETTING_HELP)] = None,
    noise: Annotated[float | None, typer.Option(help=SETTING_HELP)] = None,
    entry: Annotated[str | None, typer.Option(help="Use this entry instead of the best.")] = None,
    all_labels: Annotated[
        bool, typer.Option("--all-labels", help="Train on every label outside the validation set.")
    ] = False,
    plugin: Annotated[list[Path] | None, typer.Option(help="A plugin file that a saved model needs.")] = None,
) -> None:
    """Write a class and probabilities for every item, from a sweep's best model or a saved one."""
    from weakgraph.bench.prediction.inference import predict_items
    from weakgraph.bench.prediction.notes import read_plan_notes
    from weakgraph.bench.prediction.selection import ModelSelector
    from weakgraph.bench.schemas.csv_codec import to_csv
    from weakgraph.bench.utils.atomic import write_atomically

    out = out or directory / (f"predictions-{Path(data).resolve().stem}.csv" if data else "predictions.csv")
    if out.exists() and not (out.is_file() and out.read_bytes().startswith(PREDICTION_HEADERS)):
        raise InputError(f"{out} exists, and is not a file of predictions. Name another with --out.")
    parent = next(directory for directory in out.absolute().parents if directory.exists())
    if not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write {out}: {parent} is read-only. Name another file with --out.")
    table = predict_items(
        directory, data, ModelSelector(dataset, shots, noise, entry, all_labels), save, plugin or []
    )
    try:
        write_atomically(out, to_csv(table).encode())
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Name another file with --out.") from error
    typer.echo("\n".join(table.attrs["notes"]))
    for note in read_plan_notes(directory):
        typer.echo(f"Note: {note}")
    prediction_count = int((table["class"] != "").sum())
    typer.echo(
        f"Wrote {prediction_count:,} predictions to {out}" + (f", and the model to {save}." if save else ".")
    )
