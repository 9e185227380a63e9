// plots.js: the report's plots. Each is a function from a width and a palette to an SVG element
// that carries all its colours, labels and legend itself, so that saving it is drawing it again.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const ACTIVITIES = ["reading", "computing", "exchanging", "waiting", "writing", "outside stages"];

// The activities' colours are Okabe and Ito's, which colour-blind readers can tell apart.
const LIGHT = {
  background: "#ffffff", foreground: "#1c2430", muted: "#5b6675", grid: "#e1e5ea", line: "#0072b2",
  activities: ["#56b4e9", "#0072b2", "#e69f00", "#d55e00", "#009e73", "#b9c1cc"],
};
const DARK = {
  background: "#1b212a", foreground: "#e6eaf0", muted: "#9ba6b5", grid: "#2f3846", line: "#56b4e9",
  activities: ["#8fd0f5", "#2a86c4", "#e69f00", "#d55e00", "#009e73", "#5b6675"],
};

const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
const textContext = document.createElement("canvas").getContext("2d");
textContext.font = `12px ${FONT}`;
const measureTextWidth = (text) => textContext.measureText(text).width;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const formatNumber = (value) => String(Number(value.toPrecision(3)));
const formatPercent = (fraction) => `${Math.round(fraction * 100)}%`;
const formatFactor = (factor) => `${formatNumber(factor)}×`;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const formatRowCount = (count) => compact.format(count).replace("K", "k").replace("B", "G");
const formatMebibytes = (count) => `${formatNumber(count)} MiB`;

// An axis passes its last tick as `max`, and so has one unit.
const formatSeconds = (time, max = time) =>
  (max < 1 ? `${formatNumber(time * 1000)} ms` : `${formatNumber(time)} s`);

// XML cannot hold control characters, even escaped.
const replaceControlCharacters = (text) => text.replace(/[\p{Cc}\ufffe\uffff]/gu, " ");

function truncateText(text, width) {
  if (measureTextWidth(text) <= width) return text;
  const characters = [...text].slice(0, 200);
  while (characters.length > 0 && measureTextWidth(`${characters.join("")}…`) > width)
    characters.pop();
  return `${characters.join("")}…`;
}

function createSvgElement(parent, name, attributes, tip) {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes))
    element.setAttribute(key, typeof value === "number" ? Number(value.toFixed(2)) : value);
  element.tip = tip;
  parent?.append(element);
  return element;
}

class Canvas {
  constructor(width, height, palette) {
    Object.assign(this, { width, height, palette });
    this.svg = createSvgElement(null, "svg", { "font-family": FONT, "font-size": 12, role: "img" });
    this.grow(0);
  }

  grow(extraHeight) {
    this.height += extraHeight;
    this.svg.setAttribute("width", this.width);
    this.svg.setAttribute("height", this.height);
    this.svg.setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
  }

  drawRect(x, y, width, height, fill, tip) {
    return createSvgElement(this.svg, "rect", { x, y, width: Math.max(width, 0), height, fill },
      tip);
  }

  drawLine(x1, y1, x2, y2, stroke, overrides = {}) {
    return createSvgElement(this.svg, "line", { x1, y1, x2, y2, stroke, ...overrides });
  }

  drawDashedLine(x1, y1, x2, y2) {
    this.drawLine(x1, y1, x2, y2, this.palette.foreground,
      { "stroke-dasharray": "5 4", "stroke-width": 1.2 });
  }

  drawPoint(cx, cy, hollow, tip) {
    const { background, line } = this.palette;
    const style = { fill: hollow ? background : line, stroke: line, "stroke-width": 2 };
    return createSvgElement(this.svg, "circle", { cx, cy, r: 4.5, ...style }, tip);
  }

  // `y` is the vertical centre of the text.
  drawText(x, y, text, anchor = "start", overrides = {}) {
    const attributes = { x, y: y + 4, "text-anchor": anchor, fill: this.palette.muted,
      ...overrides };
    const element = createSvgElement(this.svg, "text", attributes);
    element.textContent = replaceControlCharacters(text);
    return element;
  }

  // Adds rows of [label, function that draws its symbol] below the existing content.
  drawLegend(left, entries) {
    let x = Infinity;
    for (const [label, symbol] of entries) {
      const width = 24 + measureTextWidth(label) + 14;
      if (x + width > this.width + 12) {
        x = left;
        this.grow(20);
      }
      symbol(x + 9, this.height - 9);
      this.drawText(x + 24, this.height - 9, label, "start", { fill: this.palette.foreground });
      x += width;
    }
  }

  drawActivityLegend(left, values, label = (name) => name) {
    const entries = values.map((value, i) => [
      label(ACTIVITIES[i], value),
      (x, y) => this.drawRect(x - 3, y - 6, 12, 12, this.palette.activities[i]),
    ]);
    this.drawLegend(left, entries);
  }

  // Lays activities side by side from `start`; `scale` gives x.
  drawStrip(scale, start, values, y, height, describe) {
    values.forEach((value, i) => {
      const x = scale(start);
      start += value;
      if (scale(start) - x >= 0.01)
        this.drawRect(x, y, scale(start) - x, height, this.palette.activities[i],
          describe(i, value));
    });
  }
}

// An axis has `ticks`, and `at`, which gives a value's relative position, from 0 to 1.
function createLinearAxis(max, { rounded = true, count = 5 } = {}) {
  max = max > 0 ? max : 1;
  const power = 10 ** Math.floor(Math.log10(max / count));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power * count >= max * 0.999);
  const steps = rounded ? Math.ceil(max / step - 1e-9) : Math.floor(max / step + 1e-9);
  const top = rounded ? steps * step : max;
  return { ticks: Array.from({ length: steps + 1 }, (_, i) => i * step), at: (v) => v / top };
}

function createLogAxis(min, max) {
  const [low, high] = [Math.log10(min) - 0.08, Math.log10(max) + 0.08];
  const span = high - low;
  const factors = span > 3 ? [1] : span > 0.9 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power += Math.ceil(span / 8))
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  const at = (value) => (Math.log10(value) - low) / span;
  return { ticks: ticks.filter((tick) => at(tick) >= 0 && at(tick) <= 1), at };
}

// A canvas with a grid, and a vertical axis on its left.
class Chart extends Canvas {
  constructor(width, height, palette, { axis, format, xTitle, yTitle }) {
    super(width, height, palette);
    Object.assign(this, { left: 76, right: width - 8, top: 10, bottom: height - 46 });
    this.y = (value) => this.bottom - axis.at(value) * (this.bottom - this.top);
    for (const tick of axis.ticks) {
      this.drawLine(this.left, this.y(tick), this.right, this.y(tick), palette.grid);
      this.drawText(this.left - 8, this.y(tick), format(tick, axis.ticks.at(-1)), "end");
    }
    this.drawLine(this.left, this.bottom, this.right, this.bottom, palette.muted);
    this.drawText((this.left + this.right) / 2, height - 14, xTitle, "middle",
      { fill: palette.foreground });
    this.drawText(-(this.top + this.bottom) / 2, 7, yTitle, "middle", {
      fill: palette.foreground, transform: "rotate(-90)",
    });
  }

  // Labels the horizontal axis with the last of [x, text], and those of the others that fit.
  drawLabels(entries) {
    const labels = entries.map(([x, text]) => {
      const width = measureTextWidth(text);
      return { x, text, width, left: Math.min(x - width / 2, this.width - width) };
    });
    const last = labels.at(-1);
    let nextFreeX = -Infinity;
    for (const label of labels) {
      const { x, text, width, left } = label;
      if (label !== last && (left < nextFreeX || left + width + 8 > last.left)) continue;
      this.drawLine(x, this.bottom, x, this.bottom + 4, this.palette.muted);
      this.drawText(left + width / 2, this.bottom + 14, text, "middle");
      nextFreeX = left + width + 8;
    }
  }

  // Gives each label a column: [left, width].
  layOutColumns(labels) {
    const pitch = (this.right - this.left) / labels.length;
    const width = Math.min(pitch * 0.72, this.width / 5);
    const centres = labels.map((_, i) => this.left + (i + 0.5) * pitch);
    this.drawLabels(centres.map((x, i) => [x, labels[i]]));
    return centres.map((x) => [x - width / 2, width]);
  }
}

const formatStageTitle = (stage) => `stage ${stage.label}: ${stage.name}`;

function drawStageStrip(stage, longest, palette) {
  const canvas = new Canvas(120, 12, palette);
  canvas.svg.setAttribute("aria-label", "time by activity");
  canvas.svg.style.maxWidth = "none";
  canvas.drawStrip((time) => (120 * time) / longest, 0, stage.activities, 0, 12,
    (i, time) => `${ACTIVITIES[i]}: ${formatSeconds(time)}`);
  return canvas.svg;
}

function drawTimeline(run, width, palette) {
  const pitch = Math.max(7, Math.min(34, Math.floor(300 / run.tracks.length)));
  const [top, gap] = [24, pitch > 12 ? 5 : 1];
  const bottom = top + pitch * run.tracks.length;
  const left = 10 + Math.max(...run.tracks.map((track) => measureTextWidth(`rank ${track}`)));
  const canvas = new Canvas(width, bottom + 28, palette);
  const ends = run.stages.at(-1).tracks.map((track) => track.start + sum(track.activities));
  const axis = createLinearAxis(Math.max(run.seconds, ...ends), {
    rounded: false, count: Math.max(2, Math.floor(width / 110)),
  });
  const x = (time) => left + axis.at(time) * (width - 24 - left);

  for (const tick of axis.ticks) {
    canvas.drawLine(x(tick), bottom, x(tick), bottom + 4, palette.muted);
    canvas.drawText(x(tick), bottom + 14, formatSeconds(tick, axis.ticks.at(-1)), "middle");
  }
  canvas.drawLine(left, bottom, width - 24, bottom, palette.muted);
  const [labelStride, lastTrack] = [Math.ceil(14 / pitch), run.tracks.length - 1];
  run.tracks.forEach((label, i) => {
    const [y, height] = [top + i * pitch, pitch - gap];
    if (i === lastTrack || (i % labelStride === 0 && i + labelStride <= lastTrack))
      canvas.drawText(left - 8, y + height / 2, `rank ${label}`, "end");
    canvas.drawRect(left, y, x(run.seconds) - left, height, palette.activities[5],
      "outside stages");
    for (const stage of run.stages)
      canvas.drawStrip(x, stage.tracks[i].start, stage.tracks[i].activities, y, height,
        (kind, time) =>
        `${formatStageTitle(stage)}\nrank ${label}, ${ACTIVITIES[kind]}: ${formatSeconds(time)}`);
  });

  for (const stage of run.stages) {
    const start = x(sum(stage.tracks.map((track) => track.start)) / stage.tracks.length);
    const availableWidth = x(sum(stage.activities)) - left - 8;
    if (availableWidth < measureTextWidth(stage.label)) continue;
    canvas.drawLine(start, 4, start, bottom, palette.foreground);
    const title = availableWidth < 60 ? stage.label : `${stage.label}: ${stage.name}`;
    canvas.drawText(start + 4, 11, truncateText(title, availableWidth), "start",
      { fill: palette.foreground }).tip =
      formatStageTitle(stage);
  }
  const total = sum(run.activities);
  canvas.drawActivityLegend(left, run.activities, (name, time) =>
    `${name} ${formatPercent(time / total)}`);
  return canvas.svg;
}

const MEASURES = {
  work: { title: "working time", format: formatSeconds, unit: 1 },
  rows: { title: "rows taken in", format: formatRowCount, unit: 1 },
  memory: { title: "peak memory", format: formatMebibytes, unit: 2 ** 20 },
};

function drawBalance(run, part, measure, width, palette) {
  const { title, format, unit } = MEASURES[measure];
  const values = part.balance[measure].values.map((value) => value / unit);
  const [mean, max] = [part.balance[measure].mean / unit, Math.max(...values)];
  const chart = new Chart(width, 200, palette, {
    axis: createLinearAxis(max, { count: 4 }),
    format,
    xTitle: run.tracks.length < run.ranks ? "ranks (the highest of each group)" : "rank",
    yTitle: title,
  });
  chart.layOutColumns(run.tracks).forEach(([x, barWidth], i) =>
    chart.drawRect(x, chart.y(values[i]), barWidth, chart.bottom - chart.y(values[i]), palette.line,
      `rank ${run.tracks[i]}: ${format(values[i])}`));
  chart.drawDashedLine(chart.left, chart.y(mean), chart.right, chart.y(mean));
  const scope = part === run ? "all stages" : `stage ${part.label}`;
  const highest = `rank ${part.balance[measure].highest_rank}`;
  chart.drawLegend(chart.left, [
    [`mean rank, ${scope}: ${format(mean)}`, (x, y) => chart.drawDashedLine(x - 9, y, x + 9, y)],
    [`highest: ${highest}, ${formatFactor(mean > 0 ? max / mean : 1)} the mean`,
      (x, y) => chart.drawRect(x - 3, y - 6, 12, 12, palette.line)],
  ]);
  return chart.svg;
}

// `measure(point, time)` is what to plot for a run of that point that took `time` seconds.
function drawScaling(points, { measure, format, title, xTitle, logarithmic }, width, palette) {
  const values = points.flatMap((p) => [p.fastest, p.slowest, p.ideal].map((t) => measure(p, t)));
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const chart = new Chart(width, 270, palette, {
    axis: logarithmic ? createLogAxis(min, max) : createLinearAxis(max * 1.05, { count: 6 }),
    format, xTitle, yTitle: logarithmic ? `${title} (log scale)` : title,
  });
  const [first, last] = [points[0], points.at(-1)];
  const x = (p) => chart.left + 20 + (chart.right - chart.left - 40) *
    (Math.log(p.ranks / first.ranks) / Math.log(last.ranks / first.ranks));
  const y = (p, time) => chart.y(measure(p, time));

  chart.drawLabels(points.map((p) => [x(p), p.label]));
  chart.drawDashedLine(x(first), y(first, first.ideal), x(last), y(last, last.ideal));
  points.slice(1).forEach((p, i) =>
    chart.drawLine(x(points[i]), y(points[i], points[i].seconds), x(p), y(p, p.seconds),
      palette.line,
      { "stroke-width": 2, "stroke-opacity": p.oversubscribed ? 0.35 : 1 }));
  for (const p of points) {
    if (p.slowest > p.fastest) {
      chart.drawLine(x(p), y(p, p.fastest), x(p), y(p, p.slowest), palette.line);
      for (const time of [p.fastest, p.slowest])
        chart.drawLine(x(p) - 4, y(p, time), x(p) + 4, y(p, time), palette.line);
    }
    chart.drawPoint(x(p), y(p, p.seconds), p.oversubscribed,
      `ranks: ${p.label}\n${title}: ${format(measure(p, p.seconds))}`);
  }
  chart.drawLegend(chart.left, [
    ["measured", (cx, cy) => chart.drawPoint(cx + 3, cy, false)],
    ["ideal", (cx, cy) => chart.drawDashedLine(cx - 9, cy, cx + 9, cy)],
    ...(points.some((p) => p.oversubscribed)
      ? [["* more ranks than cores", (cx, cy) => chart.drawPoint(cx + 3, cy, true)]] : []),
  ]);
  return chart.svg;
}

// `bars` are {label, activities}.
function drawBreakdown(bars, { xTitle, yTitle }, width, palette) {
  const axis = createLinearAxis(Math.max(...bars.map((bar) => sum(bar.activities))));
  const chart = new Chart(width, 270, palette, { axis, format: formatSeconds, xTitle, yTitle });
  chart.layOutColumns(bars.map((bar) => bar.label)).forEach(([x, barWidth], i) => {
    const { activities } = bars[i];
    activities.forEach((time, activity) => {
      const below = sum(activities.slice(0, activity));
      chart.drawRect(x, chart.y(below + time), barWidth, chart.y(below) - chart.y(below + time),
        palette.activities[activity],
        `${ACTIVITIES[activity]}: ${formatSeconds(time)}, ` +
          formatPercent(time / sum(activities)));
    });
  });
  chart.drawActivityLegend(chart.left, ACTIVITIES);
  return chart.svg;
}
