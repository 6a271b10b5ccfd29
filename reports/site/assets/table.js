// The table of all symbols. Only one page of rows is ever in the document.
"use strict";

const PAGE_ROWS = 25;
const byId = (id) => document.getElementById(id);
const { columns, units, pages: pageList } = JSON.parse(byId("rows").textContent);
const pages = new Map(pageList);
const headers = [...document.querySelectorAll("#table th[data-key]")];
const rows = columns.symbol.map((_, place) =>
  Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values[place]])),
);
const state = { key: "symbol", direction: 1, first: 0, rows };

const RANKS = {
  status: ["ok", "fallback", "suspect", "stale", "unavailable"],
  zone: ["green", "yellow", "red"],
};
const collator = new Intl.Collator("en", { numeric: true });
const digits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });

function element(tag, text, properties) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function content(row, key) {
  const value = row[key];
  if (value === null) return ["–"];
  switch (key) {
    case "symbol":
      return [pages.has(value) ? element("a", row.label, { href: pages.get(value) }) : row.label];
    case "status":
    case "zone": {
      const badge = element("span", value, { className: `badge ${value}` });
      return key === "status" && row.reason ? [badge, element("small", row.reason)] : [badge];
    }
    case "model":
    case "as_of":
      return [value];
    case "change":
      return [`${value > 0 ? "+" : ""}${tenths.format(value)}%`];
    case "to_long_run":
      return [value.toFixed(2)];
    case "half_life":
      return [tenths.format(value)];
    default:
      return [digits.format(value) + units[row.model]];
  }
}

// Blanks come last in either direction.
function compare(a, b) {
  const { key, direction } = state;
  const [x, y] = [a[key], b[key]];
  if (x === null || y === null) return (x === null) - (y === null);
  if (key in RANKS) return direction * (RANKS[key].indexOf(x) - RANKS[key].indexOf(y));
  return direction * (typeof x === "number" ? x - y : collator.compare(x, y));
}

function select() {
  const text = byId("search").value.trim().toLowerCase();
  const chosen = (row, key) => [row[key], ""].includes(byId(key).value);
  state.rows = rows
    .filter((row) => row.label.toLowerCase().includes(text) && chosen(row, "status") && chosen(row, "model"))
    .sort(compare);
  for (const header of headers) {
    const order = state.direction > 0 ? "ascending" : "descending";
    header.setAttribute("aria-sort", header.dataset.key === state.key ? order : "none");
  }
  show(0);
}

function show(first) {
  state.first = first;
  const shown = state.rows.slice(first, first + PAGE_ROWS);
  byId("table").tBodies[0].replaceChildren(
    ...shown.map((row) => {
      const line = element("tr");
      for (const { className, dataset } of headers) {
        const cell = element(dataset.key === "symbol" ? "th" : "td", "", { className });
        line.appendChild(cell).append(...content(row, dataset.key));
      }
      return line;
    }),
  );
  const [from, to, all] = [first + 1, first + shown.length, state.rows.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = shown.length ? `${from}–${to} of ${all}` : "No symbol matches.";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= state.rows.length;
}

for (const header of headers) {
  header.addEventListener("click", () => {
    const { key } = header.dataset;
    const largestFirst = header.classList.contains("number") || key in RANKS;
    state.direction = key === state.key ? -state.direction : largestFirst ? -1 : 1;
    state.key = key;
    select();
  });
}
for (const id of ["search", "status", "model"]) byId(id).addEventListener("input", select);
for (const tile of document.querySelectorAll("[data-status]")) {
  tile.addEventListener("click", () => {
    byId("search").value = byId("model").value = "";
    byId("status").value = tile.dataset.status;
    select();
  });
}
byId("previous").addEventListener("click", () => show(state.first - PAGE_ROWS));
byId("next").addEventListener("click", () => show(state.first + PAGE_ROWS));
select();
// Going back to the page restores the controls only after its scripts have run.
addEventListener("pageshow", (event) => event.persisted || setTimeout(select));
