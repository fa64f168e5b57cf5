"""`weakgraph diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from weakgraph.bench.utils.errors import InputError


def command(
    dataset: Annotated[str, typer.Argument(help="A dataset's name or path.", show_default=False)],
    encoder: Annotated[
        str, typer.Option(help="As in a sweep file: a name, a checkpoint, or a mapping in braces.")
    ] = "graphcl",
    shots: Annotated[str, typer.Option(help="Labeled items per class to learn the mask from, or all.")] = "5",
    seed: Annotated[int, typer.Option(help="The task's seed.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="The output directory; by default one in results/diagnose.")
    ] = None,
) -> None:
    """Show which input directions a task needs, and which of them an encoder weakens or loses."""
    import re

    from weakgraph.bench.diagnostics.rendering import print_diagnosis, write_diagnosis
    from weakgraph.bench.diagnostics.spectrum import diagnose
    from weakgraph.search_spaces.yaml_parser import parse_yaml

    try:
        choice = parse_yaml(encoder) if encoder.startswith("{") else encoder
    except ValueError:
        raise InputError("--encoder should read like '{objective: dgi, architecture: gat}'.") from None
    shot_count = int(shots) if shots.isdecimal() else shots
    diagnosis = diagnose({"datasets": dataset, "encoders": choice, "shots": shot_count, "seeds": [seed]})
    print_diagnosis(diagnosis)
    out = out or Path("results", "diagnose", re.sub(r"\W+", "-", diagnosis.title))
    try:
        out.mkdir(parents=True, exist_ok=True)
        write_diagnosis(diagnosis, out)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    typer.echo(f"Wrote spectrum.png, spectrum.pdf and two CSV files to {out}.")
