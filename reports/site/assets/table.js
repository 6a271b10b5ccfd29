// The table of all symbols. Only one page of rows is ever in the document.
"use strict";

const PAGE_ROWS = 25;
const { text, ranks, without_page } = JSON.parse(byId("rows").textContent);
const withoutPage = new Set(without_page);
const headers = all("#table th[data-key]");
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, textContent, properties) {
  return Object.assign(document.createElement(tag), { textContent }, properties);
}

function content(row, key) {
  const value = text[key][row];
  if (value === null) return ["–"];
  if (key === "symbol" && !withoutPage.has(value)) {
    const query = new URLSearchParams({ symbol: value, model: text.model[row] });
    return [element("a", text.label[row], { href: `symbol.html?${query}` })];
  }
  if (key === "symbol") return [text.label[row]];
  if (key !== "status" && key !== "zone") return [value];
  const badge = element("span", value, { className: `badge ${value}` });
  return key === "status" && text.reason[row] ? [badge, element("small", text.reason[row])] : [badge];
}

// The address has the key, after a minus sign if the largest comes first.
function order() {
  const key = chosen("sort").replace(/^-/, "");
  const known = headers.some((header) => header.dataset.key === key);
  return known ? [key, chosen("sort") === key ? 1 : -1] : ["symbol", 1];
}

function matchingRows() {
  const search = chosen("search").trim().toLowerCase();
  const filters = ["status", "model", "source"].map((key) => [key, byId(key).value]);
  const [key, direction] = order();
  const values = ranks[key] ?? text[key];
  return [...text.symbol.keys()]
    .filter((row) => text.label[row].toLowerCase().includes(search))
    .filter((row) => filters.every(([name, value]) => !value || text[name][row] === value))
    .sort((a, b) => {
      const [x, y] = [values[a], values[b]];
      if (x === null || y === null) return (x === null) - (y === null); // last in either direction
      return direction * (key in ranks ? x - y : collator.compare(x, y));
    });
}

let shownFor;

function showTable() {
  // Drawing again would take the focus off a link, and lose a click on it.
  if (shownFor === (shownFor = location.search)) return;
  const rows = matchingRows();
  const pages = Math.ceil(rows.length / PAGE_ROWS);
  const page = Math.max(Math.min(parseInt(chosen("page")) || 1, pages), 1);
  const first = (page - 1) * PAGE_ROWS;
  const shown = rows.slice(first, first + PAGE_ROWS);
  byId("table").tBodies[0].replaceChildren(
    ...shown.map((row) => {
      const line = element("tr", "", { className: text.status[row] === "stale" ? "held" : "" });
      for (const { className, dataset } of headers) {
        const cell = element(dataset.key === "symbol" ? "th" : "td", "", { className });
        cell.classList.toggle("name", dataset.key === "model");
        line.appendChild(cell).append(...content(row, dataset.key));
      }
      return line;
    }),
  );
  const [key, direction] = order();
  for (const header of headers) {
    header.ariaSort = header.dataset.key !== key ? "none" : direction > 0 ? "ascending" : "descending";
  }
  const [from, to, total] = [first + 1, first + shown.length, rows.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = shown.length ? `${from}–${to} of ${total}` : "No symbol matches.";
  Object.assign(byId("previous"), { disabled: page === 1, onclick: () => choose({ page: page - 1 }) });
  Object.assign(byId("next"), { disabled: page >= pages, onclick: () => choose({ page: page + 1 }) });
}

for (const header of headers) {
  header.addEventListener("click", () => {
    const { key } = header.dataset;
    const [sorted, direction] = order();
    const largestFirst = key === sorted ? direction > 0 : key in ranks;
    choose({ sort: largestFirst ? `-${key}` : key, page: "" });
  });
}
addEventListener("chosen", showTable);
showTable();
