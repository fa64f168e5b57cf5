// Sorts a table by the clicked column. Non-numeric cells go last in both directions.
for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const table = heading.closest("table");
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const getText = (row) => row.cells[heading.cellIndex].dataset.sort ?? row.cells[heading.cellIndex].textContent;
    const getNumber = (row) => parseFloat(getText(row).replaceAll(",", ""));
    const compare = heading.classList.contains("entry")
      ? (a, b) => sign * getText(a).localeCompare(getText(b))
      : (a, b) => isNaN(getNumber(a)) - isNaN(getNumber(b)) || sign * (getNumber(a) - getNumber(b)) || 0;
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
  });
}
