"""report.html in a headless browser with no network access."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support.results import MARKUP_NAMES

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--allow-file-access-from-files",
]
# The page is framed, because a headless window cannot be columns as narrow as a phone.
HARNESS = """<iframe src="{page}" width="{width}" height="800" style="border: 0"></iframe><script>
onload = () => {{
  const page = frames[0].document;
  for (const details of page.querySelectorAll("details")) details.open = true;
  const table = page.querySelector("#setting-1 .sortable");
  const entries = () => [...table.querySelectorAll("td.entry")].map((cell) => cell.textContent);
  const sorted = (column) => (table.querySelector(`th.${{column}} button`).click(), entries());
  document.body.textContent = JSON.stringify({{
    title: page.querySelector("h1").textContent,
    scripts: page.scripts.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map((image) => image.naturalWidth),
    entries: entries(),
    ascending: sorted("mean"),
    descending: sorted("mean"),
    text: page.body.innerText,
  }});
}};
</script>"""


def inspect_page(report, width, directory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs chromium")
    # Copied without figures/, the page must be self-contained.
    shutil.copy(report / "report.html", directory)
    (directory / "harness.html").write_text(HARNESS.format(page="report.html", width=width))
    flags = [
        *BROWSER_FLAGS,
        f"--user-data-dir={directory / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = [browser, *flags, "--dump-dom", (directory / "harness.html").as_uri()]
    process = subprocess.run(
        command, capture_output=True, check=True, timeout=120, env=os.environ | {"HOME": str(directory)}
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", process.stdout.decode(), re.DOTALL)[1]))


@pytest.mark.parametrize("width", [1280, 360])
def test_render_html_fits_sorts_and_escapes_names(markup_report, tmp_path, width):
    page = inspect_page(markup_report, width, tmp_path)
    assert (page["title"], page["scripts"], page["overflow"]) == (MARKUP_NAMES[2], 1, 0)
    assert page["entries"] == [*MARKUP_NAMES, "broken", "absent"]
    assert page["ascending"] == [*reversed(MARKUP_NAMES), "broken", "absent"]
    assert page["descending"] == ["broken", *MARKUP_NAMES, "absent"]
    for text in [
        "The loss diverged",
        "Traceback <here>",
        "The authors of plain",
        "2.13.0",
        "60 validation items",
    ]:
        assert text in page["text"]


def test_render_html_shows_figures_and_parameters_at_phone_width(searched_report, tmp_path):
    page = inspect_page(searched_report, 360, tmp_path)
    assert page["overflow"] == 0
    assert len(page["images"]) == len(list(searched_report.glob("figures/*.png")))
    assert min(page["images"]) > 0
    assert re.search(r"lr\s+\d+%", page["text"])
