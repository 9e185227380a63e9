// page.js: lay out the model that model.h describes. Its strings only ever become text nodes.

const model = JSON.parse(document.getElementById("model").textContent);
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const getScreenPalette = () => (darkScheme.matches ? DARK : LIGHT);

function createElement(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children.filter((child) => child));
  return element;
}

function createSelect(label, options) {
  // After Back, a browser would restore the choice without a change event, and so not the content.
  const select = createElement("select", { autocomplete: "off" },
    ...options.map(([value, text]) => new Option(text, value)));
  select.setAttribute("aria-label", label);
  return select;
}

function createCard(title, controls, body, hint) {
  return createElement("div", { className: "card" },
    createElement("div", { className: "bar" }, createElement("h2", {}, title), ...controls),
    body,
    hint && createElement("p", { className: "hint" }, hint));
}

function saveSvg(svg, name) {
  svg.prepend(createSvgElement(null, "rect",
    { width: "100%", height: "100%", fill: LIGHT.background }));
  const text = new XMLSerializer().serializeToString(svg);
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  createElement("a", { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// A card whose plot is drawn again when its width, its controls or the colour scheme change.
function createPlotCard(title, draw, { controls = [], hint, savedWidth = 520 } = {}) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  const frame = createElement("div", { className: "plot" });
  const drawLabelled = (width, palette) => {
    const svg = draw(width, palette);
    svg.setAttribute("aria-label", title);
    return svg;
  };
  frame.redraw = () => frame.replaceChildren(drawLabelled(frame.clientWidth, getScreenPalette()));
  for (const control of controls) control.onchange = frame.redraw;
  const onclick = () => saveSvg(drawLabelled(savedWidth, LIGHT), id);
  const element = createCard(title,
    [...controls, createElement("button", { onclick }, "Save SVG")], frame, hint);
  element.id = id;
  return element;
}

function redrawPlots() {
  for (const frame of document.querySelectorAll(".plot")) frame.redraw();
}

function createTable([header, ...body], nameColumn) {
  const createRow = (tag, cells) => createElement("tr", {}, ...cells.map((cell, i) =>
    createElement(tag, i === nameColumn ? { className: "name" } : {}, cell)));
  return createElement("div", { className: "scroll" }, createElement("table", {},
    createElement("thead", {}, createRow("th", header)),
    createElement("tbody", {}, ...body.map((cells) => createRow("td", cells)))));
}

function createHeader(section, brand, command) {
  return [
    createElement("header", { className: section.done === false ? "failed" : "" },
      createElement("p", { className: "brand" }, brand),
      createElement("h1", {}, section.headline),
      ...section.notes.map((note) =>
        createElement("p", note.includes("\n") ? { className: "multiline" } : {}, note))),
    command && createElement("pre", {}, command),
  ];
}

function createPlanCard(run) {
  const longest = Math.max(...run.stages.map((stage) => sum(stage.activities))) || 1;
  const cells = run.table.map(([label, time, ...rest], i) => [
    label, rest.at(-1), time, i > 0 && drawStageStrip(run.stages[i - 1], longest,
      getScreenPalette()),
    ...rest.slice(0, -1),
  ]);
  const element = createCard("Plan", [], createTable(cells, 1),
    "Peak is the most memory that one rank held. Max/mean is the longest working time of a rank " +
    "over the mean.");
  element.id = "plan";
  return element;
}

function createBalanceCard(run) {
  const measure = createSelect("measure",
    Object.entries(MEASURES).map(([key, m]) => [key, m.title]));
  const stage = createSelect("stage", [
    [-1, "all stages"], ...run.stages.map((each, i) =>
      [i, truncateText(formatStageTitle(each), 240)]),
  ]);
  const draw = (...size) => drawBalance(run, run.stages[stage.value] ?? run, measure.value,
    ...size);
  return createPlotCard("Balance", draw, { controls: [measure, stage] });
}

function createRunSection(run, brand) {
  const metrics = run.metrics.map(([label, value]) =>
    createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, value)));
  const cards = run.stages.length === 0 ? [] : [
    createPlanCard(run),
    createPlotCard("Timeline", (...size) => drawTimeline(run, ...size), {
      hint: "Within a stage the activities are totals laid side by side, not in their order.",
      savedWidth: 900,
    }),
    createBalanceCard(run),
  ];
  return createElement("section", { id: "run" },
    ...createHeader(run, brand, run.command),
    createElement("dl", { className: "metrics" }, ...metrics),
    ...cards,
    createElement("footer", {}, run.environment));
}

function createScalingCards({ points, weak, simulation }) {
  const xTitle = simulation ? "ranks (simulated)" : "ranks";
  const measures = {
    "Time": { measure: (_, time) => time, format: formatSeconds, logarithmic: !weak },
    [weak ? "Scaled speed-up" : "Speed-up"]: {
      measure: (p, time) => (p.speedup * p.seconds) / time, format: formatFactor, logarithmic: true,
    },
    "Efficiency": { measure: (p, time) => p.ideal / time, format: formatPercent },
  };
  const bars = points.map(({ label, ranks, activities }) =>
    ({ label, activities: activities.map((time) => time * (weak ? 1 : ranks)) }));
  const titles = { xTitle, yTitle: weak ? "time of the mean rank" : "time of all ranks" };
  return [
    ...Object.entries(measures).map(([title, options]) =>
      createPlotCard(title, (...size) =>
        drawScaling(points, { ...options, xTitle, title: title.toLowerCase() }, ...size))),
    createPlotCard("Where the time goes", (...size) => drawBreakdown(bars, titles, ...size), {
      hint: "With ideal scaling these bars are equally high.",
    }),
  ];
}

function createRepeatsCard(runs) {
  const bars = runs.map((run, i) => ({ ...run, label: String(i + 1) })).filter((run) => run.done);
  const titles = { xTitle: "run", yTitle: "time of the mean rank" };
  return createPlotCard("Where the time goes", (...size) => drawBreakdown(bars, titles, ...size));
}

function createStudySection(study, runs) {
  const sameCommand = runs.every((run) => run.command === runs[0].command);
  const cards = study.points.length === 0 ? [] : [
    createElement("div", { className: "pair" },
      ...(study.points.length > 1 ? createScalingCards(study) : [createRepeatsCard(runs)])),
    createCard("Points", [], createTable(study.table),
      "A point is the median of its runs, and its whisker spans the fastest and the slowest."),
  ];
  return createElement("section", { id: "study" },
    ...createHeader(study, "keyfold report", sameCommand && runs[0].command), ...cards);
}

function createRunSelector(runs) {
  const select = createSelect("run", runs.map((run, i) =>
    [i, `${i + 1}. ${run.name} (${run.ranks} rank${run.ranks === 1 ? "" : "s"}, ` +
      `${run.done ? formatSeconds(run.seconds) : "unfinished"})`]));
  select.onchange = () => {
    const run = runs[select.value];
    document.getElementById("run").replaceWith(createRunSection(run, run.name));
    redrawPlots();
  };
  return createElement("div", { className: "bar chooser" },
    createElement("h2", {}, "One of these runs"), select);
}

function showTooltip({ target, clientX, clientY }) {
  const tip = document.getElementById("tip");
  tip.hidden = !target.tip;
  if (tip.hidden) return;
  tip.textContent = target.tip;
  tip.style.left = "0";
  const maxLeft = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, maxLeft))}px`;
  tip.style.top = `${Math.max(0, clientY - tip.offsetHeight - 10)}px`;
}

const { runs, study } = model;
document.querySelector("main").append(...(study
  ? [createStudySection(study, runs), createRunSelector(runs),
    createRunSection(runs[0], runs[0].name)]
  : [createRunSection(runs[0], "keyfold report")]));
document.body.append(createElement("div", { id: "tip", hidden: true }));
document.addEventListener("pointermove", showTooltip);
addEventListener("resize", redrawPlots);
darkScheme.addEventListener("change", redrawPlots);
redrawPlots();
