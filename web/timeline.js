/* The charts on one time axis: zooming, the shared cursor, and the links from findings. */
/* global Chart, HeatMap, element, swatch, formatTime */

const FEWEST_POINTS_IN_VIEW = 4;
const SHORTEST_DRAG_PIXELS = 6;

class Timeline {
  constructor(section, data) {
    this.data = data;
    this.marked = null;
    this.range = element("output", "");
    this.controls = [
      this.control("←", "Earlier", () => this.pan(-0.5), () => this.view[0] > 0),
      this.control("→", "Later", () => this.pan(0.5), () => this.view[1] < data.seconds),
      this.control("+", "Zoom in", () => this.zoom(0.5), () => this.width() > 1.01 * this.narrowest()),
      this.control("−", "Zoom out", () => this.zoom(2), () => this.width() < data.seconds),
      this.control("All", "Show the whole run", () => this.reset(), () => this.width() < data.seconds || this.marked),
    ];
    const controls = element("div", "controls", ...this.controls.map(({ button }) => button));
    const card = element("div", "card timeline", element("div", "toolbar", this.range, ...this.spanKeys(), controls));
    section.append(card);
    const heatMaps = data.heat ? [new HeatMap(card, data)] : [];
    this.charts = [...data.panels.map((panel) => new Chart(card, data, panel)), ...heatMaps];
    this.charts.forEach((chart) => this.followPointer(chart));
    if (data.at_zero.length) card.append(element("p", "muted", `At zero throughout: ${data.at_zero.join(", ")}.`));
    const help = element("span", "on-screen", " Drag across a chart to zoom, and double-click to see all again.");
    const key = `A line is the mean of each ${formatTime(data.step, data.step < 60 ? 0.1 : 1)}, and its band reaches the ` +
      `lowest and highest reading.${data.panels.some(({ limit }) => limit) ? " Red dashes are limits." : ""}`;
    card.append(element("p", "muted", key, help));
    this.view = [0, data.seconds];
    this.updateToolbar();
  }

  control(text, name, act, isPossible) {
    const button = element("button", "", text);
    button.title = name;
    button.setAttribute("aria-label", name);
    button.addEventListener("click", act);
    return { button, isPossible };
  }

  spanKeys() {
    const colors = new Map(this.data.spans.filter(({ color }) => color).map(({ label, color }) => [label, color]));
    return [...colors].map(([label, color]) => element("span", "muted", swatch(color), label));
  }

  width() {
    return this.view[1] - this.view[0];
  }

  narrowest() {
    return FEWEST_POINTS_IN_VIEW * this.data.step;
  }

  updateToolbar() {
    const precision = this.width() < 60 ? 0.1 : this.width() < 7200 ? 1 : 60;
    this.range.value = this.view.map((seconds) => formatTime(seconds, precision)).join(" to ");
    for (const { button, isPossible } of this.controls) button.disabled = !isPossible();
  }

  /* Shows as much of this as lies within the run. Other sections follow `span`, which is by default all that is shown. */
  show(start, end, span = null) {
    const { seconds } = this.data;
    const width = Math.min(Math.max(end - start, this.narrowest()), seconds);
    const from = Math.max((start + end - width) / 2, 0);
    this.view = from + width < seconds ? [from, from + width] : [seconds - width, seconds];
    for (const chart of this.charts) {
      chart.hideCursor();
      chart.show(this.view, this.marked);
    }
    this.updateToolbar();
    document.dispatchEvent(new CustomEvent("timespan", { detail: [...(span ?? this.view)] }));
  }

  pan(share) {
    this.show(...this.view.map((seconds) => seconds + share * this.width()));
  }

  zoom(factor) {
    const more = (this.width() * (factor - 1)) / 2;
    this.show(this.view[0] - more, this.view[1] + more);
  }

  reset() {
    this.marked = null;
    this.show(0, this.data.seconds);
  }

  /* A margin is added, so that what led up to the span shows too. */
  mark(start, end) {
    const margin = 0.1 * (end - start);
    this.marked = [start, end];
    this.show(Math.max(start - margin, 0), Math.min(end + margin, this.data.seconds), this.marked);
  }

  /* dygraphs' own touch handling would keep a finger on a chart from scrolling the page. */
  followPointer(chart) {
    let drag = null;
    const isDragging = (event) => drag && Math.abs(event.clientX - drag.x) >= SHORTEST_DRAG_PIXELS;
    const point = (event) => {
      const seconds = chart.timeAt(event);
      for (const each of this.charts) each.showCursor(isDragging(event) ? drag.seconds : seconds, seconds);
      if (!isDragging(event)) chart.showTooltip(seconds, event);
    };
    const leave = () => {
      drag = null;
      for (const each of this.charts) each.hideCursor();
    };
    chart.plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      drag = { x: event.clientX, seconds: chart.timeAt(event) };
      chart.plot.setPointerCapture(event.pointerId);
      point(event);
    });
    chart.plot.addEventListener("pointerup", (event) => {
      if (isDragging(event)) this.show(...[drag.seconds, chart.timeAt(event)].sort((a, b) => a - b));
      drag = null;
    });
    chart.plot.addEventListener("pointermove", point);
    chart.plot.addEventListener("pointercancel", leave);
    /* A finger leaves as it lifts, and what it pointed at should stay. */
    chart.plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || leave());
    chart.plot.addEventListener("dblclick", () => this.reset());
  }

  setPrinting(isPrinting) {
    document.body.classList.toggle("printing", isPrinting);
    for (const chart of this.charts) chart.graph?.resize();
  }
}

const timeline = new Timeline(
  document.getElementById("charts"),
  JSON.parse(document.getElementById("chart-data").textContent),
);
for (const link of document.querySelectorAll("a[data-start]")) {
  link.addEventListener("click", () => timeline.mark(Number(link.dataset.start), Number(link.dataset.end)));
}
window.addEventListener("beforeprint", () => timeline.setPrinting(true));
window.addEventListener("afterprint", () => timeline.setPrinting(false));
