// On a phone, a table that is too wide becomes a card for each row, with every figure named.

const phone = matchMedia("(max-width: 40rem)");
const LONG = 35; // letters, past which a cell gets the card's whole width

function stackWideTables() {
  for (const table of document.querySelectorAll(".scroll > table:not(.stacked):has(> thead)")) {
    if (!phone.matches || table.parentElement.scrollWidth <= table.parentElement.clientWidth) continue;
    const titles = [...table.tHead.rows[0].cells].map((cell) => cell.innerText.replace(/\s+/g, " ").trim());
    for (const row of table.querySelectorAll(":scope > tbody > tr")) {
      let column = 0;
      for (const cell of row.cells) {
        if (cell.matches("td") && cell.colSpan === 1 && titles[column]) cell.dataset.title = titles[column];
        cell.classList.toggle("long", cell.textContent.replace(/\s+/g, "").length > LONG);
        column += cell.colSpan;
      }
    }
    table.classList.add("stacked");
  }
}

stackWideTables();
phone.addEventListener("change", stackWideTables);
for (const change of ["htmx:afterSwap", "toggle"]) document.addEventListener(change, stackWideTables, true);
