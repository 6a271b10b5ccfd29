// Draws each figure's description, in the report's style, once it has a size.
"use strict";

const PERIOD_DAYS = new Map([["3m", 92], ["1y", 366], ["5y", 1827]]);
const EXPONENT_BIAS = 308;
const hasMouse = matchMedia("(hover: hover) and (pointer: fine)").matches;
const dark = matchMedia("(prefers-color-scheme: dark)");
const color = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();

function theme() {
  const [paper, ink, muted, rule, edge] = ["--paper", "--ink", "--muted", "--rule", "--edge"].map(color);
  const axis = { automargin: true, zeroline: false, ticks: "outside", exponentformat: "none", title: { standoff: 12, font: { size: 12 } } };
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: muted },
    paper_bgcolor: paper,
    plot_bgcolor: paper,
    margin: { l: 52, r: 12, t: 8, b: 30 },
    xaxis: { ...axis, showgrid: false, showline: true, linecolor: edge, tickcolor: edge, spikethickness: 1, spikecolor: edge },
    yaxis: { ...axis, ticklen: 4, tickcolor: paper, gridcolor: rule, hoverformat: ",.4~g", minorloglabels: "complete" },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: paper, bordercolor: edge, font: { color: ink } },
    modebar: { bgcolor: paper, color: muted, activecolor: ink },
    dragmode: hasMouse && "zoom", // on a touch screen a drag must scroll the page
  };
}

// The reverse of ChartData.packed, in chart_data.py.
function unpack(bytes, [start, stop]) {
  const size = bytes.length / 6;
  return Array.from({ length: stop - start }, (_, offset) => {
    const byte = (plane) => bytes[plane * size + start + offset];
    const mantissa = byte(0) | (byte(1) << 8) | (byte(2) << 16) | (byte(3) << 24);
    const exponent = byte(4) | (byte(5) << 8);
    return exponent ? Number(`${mantissa & 1 ? "-" : ""}${mantissa >> 1}e${exponent - EXPONENT_BIAS}`) : null;
  });
}

function read(description, bytes) {
  return JSON.parse(description, (key, value) => {
    if (key.endsWith("color")) return color(value);
    if (value?.numbers) return unpack(bytes, value.numbers);
    if (value?.reach) return value.centre.map((centre, place) => centre + value.side * value.reach[place]);
    if (!value?.days) return value;
    let day = 0;
    return unpack(bytes, value.days).map((step) => dateOf((day += step) * 864e5));
  });
}

const dateOf = (milliseconds) => new Date(milliseconds).toISOString().slice(0, 10);

// Leaving out the earlier points, where a zoom would only hide them, lets the scale fit the rest.
function lastDays(traces, days) {
  const last = traces.map((trace) => trace.x.at(-1) ?? "").sort().at(-1);
  const first = dateOf(Date.parse(last) - days * 864e5);
  for (const trace of traces) {
    const kept = trace.x.map((day) => day >= first);
    // `meta` marks a level, whose only points are its ends.
    if (trace.meta) trace.x = trace.x.map((day) => (day < first ? first : day));
    else for (const key of ["x", "y", "text", "customdata"]) trace[key] &&= trace[key].filter((_, place) => kept[place]);
  }
}

let numbers;
const looks = new WeakMap(); // what each chart was last drawn for

async function draw(chart) {
  const look = [chart.offsetWidth, chosen("period"), color("--paper")].join();
  if (!chart.offsetWidth || looks.get(chart) === look) return;
  looks.set(chart, look);
  const { data, layout } = read(chart.nextElementSibling.textContent, await numbers);
  const days = PERIOD_DAYS.get(chosen("period"));
  if (days && layout.xaxis.type === "date") lastDays(data, days);
  const config = { displaylogo: false, showTips: false, modeBarButtons: [["toImage"]], displayModeBar: hasMouse && "hover" };
  await Plotly.newPlot(chart, data, { ...layout, template: { layout: theme() } }, config);
  for (const button of chart.querySelectorAll("a, button, [tabindex]")) button.tabIndex = -1;
  chart.classList.add("drawn");
}

// One at a time, those in view first, so that the page answers meanwhile.
let queue = Promise.resolve();

function drawAll() {
  const distance = (chart) => Math.abs(chart.getBoundingClientRect().top);
  for (const chart of all(".chart").sort((a, b) => distance(a) - distance(b))) {
    queue = queue.then(() => new Promise((done) => setTimeout(done))).then(() => draw(chart)).catch(console.error);
  }
}

const sizes = new ResizeObserver(drawAll);

function start() {
  numbers = inflate(JSON.parse(byId("numbers").textContent));
  for (const chart of all(".chart")) sizes.observe(chart);
}

addEventListener("filled", start);
addEventListener("chosen", drawAll);
dark.addEventListener("change", drawAll);
start();
