// Fills the page from the data file of the symbol in the address.
"use strict";

const contents = JSON.parse(byId("contents").textContent);

function tell(trouble) {
  Object.assign(byId("trouble"), { textContent: trouble, hidden: false });
}

// The data file calls this.
async function showSymbol({ snapshot, built, text, numbers }) {
  byId("symbol").innerHTML = new TextDecoder().decode(await inflate(text));
  byId("numbers").textContent = JSON.stringify(numbers);
  document.title = `${document.querySelector("h1").textContent} · volmill`;
  document.querySelector("nav .links").append(...all(".tabs"));
  if (snapshot !== contents.snapshot) {
    tell(`This page, built ${built}, shows other results than the front page, built ${contents.built}. "volmill report" brings all pages up to date.`);
  }
  showChoices();
  dispatchEvent(new Event("filled"));
  // The browser looked for the place before it existed.
  const [{ type }] = performance.getEntriesByType("navigation");
  const left = type !== "navigate" && sessionStorage.getItem(location.href);
  if (left) scrollTo(0, left);
  else byId(location.hash.slice(1))?.scrollIntoView();
}

addEventListener("pagehide", () => sessionStorage.setItem(location.href, scrollY));

const file = new Map(contents.files).get(chosen("symbol"));
if (file) {
  const script = Object.assign(document.createElement("script"), { src: `${file}?${contents.snapshot}` });
  script.onerror = () => tell(`The file ${file} is missing. Reload, or run "volmill report".`);
  document.head.append(script);
} else {
  tell(`This report has no page for "${chosen("symbol")}". It may have been renamed or removed.`);
}
