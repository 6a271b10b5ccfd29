// What the reader has chosen lives in the address, so that reload, Back and a bookmark keep it.
// A control with data-state="key" sets that key. An element with data-when="key" is shown while
// the key has its data-is.
"use strict";

const STALE_AFTER_DAYS = 4; // a long weekend

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const chosen = (key) => new URLSearchParams(location.search).get(key) ?? "";

function choose(changes) {
  const address = new URL(location);
  for (const [key, value] of Object.entries(changes)) {
    if (value) address.searchParams.set(key, value);
    else address.searchParams.delete(key);
  }
  history.replaceState(null, "", address);
  showChoices();
}

function showChoices() {
  for (const control of all("[data-state]")) {
    const key = control.dataset.state;
    // An old link may name a model or a source that is gone.
    const options = control.options ?? (control.matches("button") && all(`button[data-state=${key}]`));
    const values = options ? [...options].map((option) => option.value) : [chosen(key)];
    const value = values.includes(chosen(key)) ? chosen(key) : values[0];
    if (control.matches("button")) control.setAttribute("aria-pressed", control.value === value);
    else if (control.value !== value) control.value = value;
    for (const part of all(`[data-when=${key}]`)) part.hidden = part.dataset.is !== value;
  }
  dispatchEvent(new Event("chosen"));
}

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

for (const [type, selector] of [["click", "button[data-state]"], ["input", "[data-state]"]]) {
  addEventListener(type, ({ target }) => {
    if (!target.matches(selector)) return;
    const ofTable = target.closest("#symbols") ? { page: "" } : {};
    choose({ [target.dataset.state]: target.value, ...ofTable });
  });
}
addEventListener("popstate", showChoices);
// Going back to a page restores its controls only after its scripts have run.
addEventListener("pageshow", () => setTimeout(showChoices));
showChoices();

if (byId("age")) {
  const days = Math.floor((Date.now() - Date.parse(byId("age").dataset.built)) / 864e5);
  byId("age").textContent = `This report was built ${days} days ago. "volmill report" builds it anew.`;
  byId("age").hidden = days < STALE_AFTER_DAYS;
}
