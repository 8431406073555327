/* One panel of the timeline. src/report/charts/charts.h describes the data. */
/* global Dygraph, Tooltip, element, formatQuantity, formatRange, timeTicks */
/* exported Chart, swatch */

const GRID_COLOR = "#8892a0";
const LANE_HEIGHT = 4;
const LIMIT_COLOR = "#e5484d";
const MARK_COLOR = "#3b82f6";

function swatch(color) {
  const made = element("span", "swatch");
  made.style.background = color;
  return made;
}

/* Gives [minimum, mean, maximum], or null in a gap. */
function rangeOf(point) {
  return typeof point === "number" ? [point, point, point] : point;
}

/* A band that is one point wide would all but vanish, and with it the peak of a long run. So it gets an outline. */
function plotBandEdges({ drawingContext: context, points, color, plotArea: area }) {
  context.save();
  context.strokeStyle = color;
  context.globalAlpha = 0.45;
  context.lineWidth = 0.7;
  context.lineJoin = "round";
  for (const edge of ["y_top", "y_bottom"]) {
    context.beginPath();
    points.forEach((point, i) => {
      if (Number.isNaN(point.y)) return;
      const y = area.y + area.h * point[edge];
      if (i === 0 || Number.isNaN(points[i - 1].y)) context.moveTo(point.canvasx, y);
      else context.lineTo(point.canvasx, y);
    });
    context.stroke();
  }
  context.restore();
}

class Chart {
  constructor(parent, data, panel) {
    this.data = data;
    this.panel = panel;
    this.step = data.step;
    this.marked = null;
    this.hidden = new Set();
    /* dygraphs draws the last series on top, where the first line belongs. */
    this.layers = [...panel.lines].reverse();
    this.drawing = element("div", "drawing");
    this.cursor = element("div", "cursor");
    this.plot = element("div", "plot", this.drawing, this.cursor);
    this.tooltip = new Tooltip(this.plot);
    this.plot.setAttribute("aria-label", `${panel.title} over time: ${panel.note}`);
    this.hideCursor();
    const legend = element("div", "legend", ...panel.lines.map((line) => this.legendButton(line)));
    const caption = element("figcaption", "", element("h3", "", panel.title), element("span", "muted", panel.note), legend);
    parent.append(element("figure", "chart", caption, this.plot));
    this.graph = new Dygraph(this.drawing, this.rows(), this.options());
    /* A notebook's frame may have no width yet, and dygraphs follows only the window. */
    new ResizeObserver(() => this.graph.resize()).observe(this.drawing);
  }

  legendButton(line) {
    const button = element("button", "", swatch(line.color), line.label);
    button.setAttribute("aria-pressed", "true");
    button.addEventListener("click", () => {
      const isShown = this.hidden.delete(line);
      if (!isShown) this.hidden.add(line);
      button.setAttribute("aria-pressed", String(isShown));
      this.graph.setVisibility(this.layers.indexOf(line), isShown);
    });
    return button;
  }

  rows() {
    const { step, seconds } = this.data;
    return this.layers[0].points.map((_, i) => [
      Math.min((i + 0.5) * step, seconds),
      ...this.layers.map((line) => rangeOf(line.points[i]) ?? [null, null, null]),
    ]);
  }

  options() {
    const ticks = this.panel.ticks.map(([v, label]) => ({ v, label }));
    return {
      /* dygraphs takes labels as HTML, so it gets none that come from outside. */
      labels: ["time", ...this.layers.map((_, i) => `line ${i}`)],
      colors: this.layers.map((line) => line.color),
      customBars: true,
      plotter: [Dygraph.Plotters.errorPlotter, plotBandEdges, Dygraph.Plotters.linePlotter],
      fillAlpha: 0.18,
      strokeWidth: 1.4,
      pointSize: 1.5,
      dateWindow: [0, this.data.seconds],
      valueRange: [-0.02 * this.panel.top, this.panel.top],
      legend: "never",
      showLabelsOnHighlight: false,
      highlightCircleSize: 0,
      interactionModel: {},
      axisLineColor: "transparent",
      gridLineColor: `${GRID_COLOR}66`,
      gridLineWidth: 0.5,
      rightGap: 12,
      axes: {
        x: { ticker: timeTicks, drawGrid: false, axisLabelWidth: 2, axisLabelFontSize: 11 },
        y: { ticker: () => ticks, axisLabelWidth: 62, axisLabelFontSize: 11 },
      },
      underlayCallback: (context, area, graph) => this.drawUnderlay(context, area, graph),
    };
  }

  drawUnderlay(context, area, graph) {
    const dash = (color, x, y, toX, toY) => {
      context.strokeStyle = color;
      context.beginPath();
      context.moveTo(x, y);
      context.lineTo(toX, toY);
      context.stroke();
    };
    context.save();
    for (const span of this.data.spans.filter(({ color }) => color)) {
      const left = graph.toDomXCoord(span.start);
      const [top, height] = span.lane ? [area.y + (span.lane - 1) * LANE_HEIGHT, LANE_HEIGHT] : [area.y, area.h];
      context.fillStyle = `${span.color}${span.lane ? "80" : "2c"}`;
      context.fillRect(left, top, Math.max(graph.toDomXCoord(span.end) - left, 1), height);
    }
    context.lineWidth = 1;
    context.setLineDash([5, 4]);
    if (this.panel.limit !== null) {
      const y = Math.round(graph.toDomYCoord(this.panel.limit)) + 0.5;
      dash(LIMIT_COLOR, area.x, y, area.x + area.w, y);
    }
    context.lineWidth = 2;
    context.setLineDash([2, 3]);
    for (const x of (this.marked ?? []).map((seconds) => graph.toDomXCoord(seconds))) {
      dash(MARK_COLOR, x, area.y, x, area.y + area.h);
    }
    context.restore();
  }

  /* Both are [start, end] in seconds, and `marked` may be null. */
  show(view, marked) {
    this.marked = marked;
    this.graph.updateOptions({ dateWindow: view });
  }

  timeAt(event) {
    const [start, end] = this.graph.xAxisRange();
    const seconds = this.graph.toDataXCoord(event.clientX - this.plot.getBoundingClientRect().left);
    return Math.min(Math.max(seconds, start), end);
  }

  showCursor(from, to) {
    const [left, right] = [Math.min(from, to), Math.max(from, to)].map((seconds) => this.graph.toDomXCoord(seconds));
    this.cursor.hidden = false;
    this.cursor.classList.toggle("selecting", from !== to);
    this.cursor.style.left = `${left}px`;
    this.cursor.style.width = `${right - left}px`;
    this.tooltip.hide();
  }

  hideCursor() {
    this.cursor.hidden = true;
    this.tooltip.hide();
  }

  readingsAt(seconds) {
    const { unit } = this.panel;
    const lines = this.panel.lines.filter((line) => !this.hidden.has(line));
    const ranges = lines.map(({ points }) => rangeOf(points[Math.min(Math.floor(seconds / this.step), points.length - 1)]));
    const largest = Math.max(...ranges.map((range) => range?.[2] ?? 0));
    return lines.map(({ color, label }, i) => {
      if (!ranges[i]) return { color, label, value: "no reading" };
      const [minimum, mean, maximum] = ranges[i];
      return { color, label, value: formatQuantity(mean, unit, largest), spread: formatRange(minimum, maximum, unit, largest) };
    });
  }

  showTooltip(seconds, room) {
    const spans = this.data.spans.filter((span) => span.start <= seconds && seconds <= span.end);
    this.tooltip.fill(seconds, this.step, this.readingsAt(seconds), spans);
    this.tooltip.show(this.graph.toDomXCoord(seconds), 0, room);
  }
}
