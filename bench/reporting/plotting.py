"""The style, layout and export of figures, which are legible in grayscale and to color-blind readers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from PIL import Image

# The Okabe-Ito palette. The three cycles have coprime lengths, so that entries get distinct styles.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"]
MARKERS = "os^Dv<P>Xh*"
LINE_STYLES = ["-", "--", "-.", ":"]
RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "text.hinting": "none",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handlelength": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e4e4e4",
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    # Dollar signs in entry names must not start math mode.
    "text.parse_math": False,
}
# Lengths are in inches.
FIGURE_WIDTH, PLOT_HEIGHT, LEGEND_ROW_HEIGHT = 4.6, 2.3, 0.175
LEFT_MARGIN, RIGHT_MARGIN, TOP_MARGIN, BOTTOM_MARGIN = 0.62, 0.15, 0.3, 0.52
CHARACTER_WIDTH, HANDLE_WIDTH = 0.064, 0.55
MAX_LABEL_LENGTH, MAX_FULL_SIZE_TITLE_LENGTH = 52, 58
DPI = 200


@dataclass(frozen=True)
class RenderedFigure:
    name: str
    """The file name, without the suffix."""
    caption: str
    png: bytes
    pdf: bytes


@contextmanager
def apply_plot_style() -> Iterator[None]:
    """Apply Matplotlib's defaults and `RC_PARAMS`, ignoring the user's rcParams."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(RC_PARAMS)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def get_line_style(index: int) -> dict[str, Any]:
    """Return the line properties of the entry at `index`."""
    cycles: dict[str, Any] = {"color": COLORS, "marker": MARKERS, "linestyle": LINE_STYLES}
    return {name: cycle[index % len(cycle)] for name, cycle in cycles.items()}


def create_axes(title: str, x_label: str, y_label: str, line_styles: dict[str, dict[str, Any]]) -> Axes:
    """Create axes above a legend. Margins are computed here, because a layout engine doubles the time."""
    labels = [truncate_label(entry) for entry in line_styles]
    num_columns = max(1, int(FIGURE_WIDTH / (HANDLE_WIDTH + CHARACTER_WIDTH * max(map(len, labels)))))
    bottom = BOTTOM_MARGIN + LEGEND_ROW_HEIGHT * (ceil(len(labels) / num_columns) + 0.5)
    height = bottom + PLOT_HEIGHT + TOP_MARGIN
    figure = Figure((FIGURE_WIDTH, height))
    box = (
        LEFT_MARGIN / FIGURE_WIDTH,
        bottom / height,
        1 - (LEFT_MARGIN + RIGHT_MARGIN) / FIGURE_WIDTH,
        PLOT_HEIGHT / height,
    )
    axes = figure.add_axes(box, xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.13)
    axes.yaxis.set_label_coords(-0.115, 0.5)
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    axes.grid(axis="y")
    axes.set_title(" ".join(title.split()), y=1, fontsize=min(9, 9 * MAX_FULL_SIZE_TITLE_LENGTH / len(title)))
    handles = [Line2D([], [], **properties) for properties in line_styles.values()]
    figure.legend(handles, labels, loc="lower center", ncols=num_columns)
    return axes


def render_figure(axes: Axes, name: str, caption: str, **options: Any) -> RenderedFigure:
    """Render the figure of `axes` as PNG and PDF. `options` are passed to `savefig`."""
    figure: Any = axes.figure
    pixels, png, pdf = BytesIO(), BytesIO(), BytesIO()
    # With a palette, a PNG is a third of the size and quicker to write.
    figure.savefig(pixels, format="tiff", dpi=DPI, **options)
    image = Image.open(pixels).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    # Quantization leaves the background slightly off-white.
    image.putpalette([255 if level > 250 else level for level in image.getpalette() or []])
    image.save(png, "png", dpi=(DPI, DPI))
    # Text goes into the PDF as outlines: publishers reject Type 3 fonts, and TrueType is slow to embed.
    for text in figure.findobj(Text):
        text.set_path_effects([Normal()])
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None}, **options)
    return RenderedFigure(name, caption, png.getvalue(), pdf.getvalue())


def truncate_label(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MAX_LABEL_LENGTH else f"{line[: MAX_LABEL_LENGTH - 13]}…{line[-12:]}"
