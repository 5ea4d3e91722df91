// The keyboard in the grid of pairs, and on one pair's page.

const openings = [...document.querySelectorAll(".pairs .opening")];

function move(step) {
  const row = document.activeElement.closest(".pairs tr");
  const place = row ? row.sectionRowIndex + step : 0;
  if (openings[place]) return openings[place].focus();
  const page = document.querySelector(`a[rel=${step > 0 ? "next" : "prev"}]`);
  if (page) location.href = `${page.href}#${step > 0 ? "first" : "last"}`;
}

const inGrid = {
  j: () => move(1),
  k: () => move(-1),
  m: () => document.activeElement.closest(".pairs tr")?.querySelector("button")?.click(),
  "/": () => document.querySelector("[type=search]").select(),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, select, textarea")) return key === "Escape" && target.blur();
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key);
  const act = control ? () => control.click() : document.querySelector(".pair-filters") && inGrid[key];
  if (!act) return;
  event.preventDefault();
  act();
});

// After the browser's own jump to the address's fragment, which would take the focus away.
addEventListener("pageshow", () => {
  const name = location.hash.slice(1);
  const ends = { first: openings[0], last: openings.at(-1) };
  (ends[name] ?? document.getElementById(name)?.querySelector(".opening"))?.focus();
});
