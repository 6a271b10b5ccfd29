// Draws each figure's description, in the report's style, once it has a size.
"use strict";

const BUTTONS = [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]];
const AXIS = { automargin: true, zeroline: false, title: { standoff: 12, font: { size: 12 } } };
const THEME = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#566170" },
  paper_bgcolor: "#fff",
  plot_bgcolor: "#fff",
  margin: { l: 60, r: 12, t: 8, b: 30 },
  xaxis: { ...AXIS, showgrid: false, showline: true, linecolor: "#c4ccd6", ticks: "outside", tickcolor: "#c4ccd6", spikethickness: 1, spikecolor: "#a3adb9" },
  yaxis: { ...AXIS, ticks: "outside", ticklen: 4, tickcolor: "#fff", gridcolor: "#edf0f3", hoverformat: ",.4~g", exponentformat: "none", minorloglabels: "complete" },
  legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
  hoverlabel: { bgcolor: "#fff", bordercolor: "#c4ccd6", font: { color: "#1c2530" } },
  // On a touch screen a drag must scroll the page; the buttons still zoom.
  dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
};

async function fit(chart) {
  if (!chart.offsetWidth) return;
  if (chart.data) return Plotly.relayout(chart, { autosize: true });
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  data.forEach((trace, place) => (trace.x ??= data[place - 1].x));
  const config = { displaylogo: false, showTips: false, modeBarButtons: BUTTONS };
  await Plotly.newPlot(chart, data, { ...layout, template: { layout: THEME } }, config);
  chart.classList.add("drawn");
}

// One at a time, from the top, so that the page answers meanwhile.
let queue = Promise.resolve();
const observer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    queue = queue.then(() => new Promise((done) => setTimeout(done))).then(() => fit(target)).catch(console.error);
  }
});
document.querySelectorAll(".chart").forEach((chart) => observer.observe(chart));
