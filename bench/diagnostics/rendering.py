"""Renders a diagnosis as a terminal table, a plot and CSV files."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table

from weakgraph.bench.reporting.plotting import COLORS, DPI, apply_plot_style, get_line_style, truncate_label

if TYPE_CHECKING:
    from weakgraph.bench.diagnostics.spectrum import Diagnosis

COLUMNS = {
    "group": ("Group", "d"),
    "directions": ("Size", "d"),
    "mean_singular_value": ("Mean s", ".3g"),
    "median_dpms": ("Median DPMS", ".2e"),
    "task_share": ("Task", ".1%"),
    "weight_share": ("Weight", ".1%"),
    "gap": ("Gap", "+.1%"),
    "mean_mask": ("Mask", ".2f"),
}


def print_diagnosis(diagnosis: Diagnosis) -> None:
    table = Table(box=None, pad_edge=False)
    for heading, _ in COLUMNS.values():
        table.add_column(heading, justify="right")
    for group in diagnosis.groups.to_dict("records"):
        table.add_row(*(format(group[name], style) for name, (_, style) in COLUMNS.items()))
    console = Console(markup=False, highlight=False)
    console.print(f"{diagnosis.title}: first layer, from strong to weak directions", style="bold")
    console.print(table)
    console.print("A positive gap means that the task depends on those directions more than the weight does.")
    if diagnosis.num_null_directions:
        console.print(
            f"{diagnosis.num_null_directions:,} null directions "
            f"hold {diagnosis.null_fraction:.1%} of the task's linear model."
        )


def write_diagnosis(diagnosis: Diagnosis, output_directory: Path) -> None:
    directions, groups = diagnosis.directions, diagnosis.groups
    directions.to_csv(output_directory / "spectrum-directions.csv", index=False)
    groups.to_csv(output_directory / "spectrum-groups.csv", index=False)
    with apply_plot_style(), rc_context({"pdf.fonttype": 42}):
        figure = Figure((9.6, 3), layout="constrained")
        figure.suptitle(truncate_label(diagnosis.title))
        dpms, gap, mask = figure.subplots(1, 3)
        dpms.plot(
            directions["singular_value"], np.log10(directions["dpms"]), "o", color=COLORS[0], markersize=3
        )
        dpms.set(xlabel="Singular value", ylabel="log₁₀ DPMS")
        gap.bar(groups["group"], 100 * groups["gap"], color=COLORS[0])
        gap.axhline(0, color="black", linewidth=0.8)
        gap.set(xlabel="Group, from strong to weak", ylabel="Gap (points)", xticks=groups["group"])
        for index, (layer, rows) in enumerate(directions.groupby("layer")):
            relative = rows["singular_value"] / rows["singular_value"].max()
            mask.plot(relative, rows["mask"], label=f"Layer {layer}", markersize=3, **get_line_style(index))
        mask.set(xlabel="Singular value / largest", ylabel="Learned mask", ylim=(-0.05, 1.05))
        mask.legend(frameon=False)
        figure.savefig(output_directory / "spectrum.png", dpi=DPI)
        figure.savefig(output_directory / "spectrum.pdf")
