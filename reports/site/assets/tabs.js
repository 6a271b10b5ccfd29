// The switch between a symbol's models.
"use strict";

for (const tab of document.querySelectorAll("[data-show]")) {
  tab.addEventListener("click", () => {
    for (const other of document.querySelectorAll("[data-show]")) {
      other.setAttribute("aria-pressed", other === tab);
    }
    for (const panel of document.querySelectorAll("[data-model]")) {
      panel.hidden = panel.dataset.model !== tab.dataset.show;
    }
  });
}
