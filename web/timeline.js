/* The charts on one time axis: their toolbar, zooming, and the links from findings. */
/* global Chart, Cursor, HeatMap, element, swatch, formatTime */

const FEWEST_POINTS_IN_VIEW = 4;
/* This is room for the focus ring, and above it for a chart's title. */
const FOCUS_MARGIN = { top: 36, bottom: 8 };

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
      this.control("All", "All: show the whole run", () => this.reset(), () => this.width() < data.seconds || this.marked),
    ];
    const controls = element("div", "controls", ...this.controls.map(({ button }) => button));
    /* The style sheet shows the legend once: in the toolbar, or on a small screen and on paper below it. */
    this.toolbar = element("div", "toolbar", this.range, this.spanLegend(), controls);
    this.card = element("div", "card timeline", this.toolbar, this.spanLegend());
    section.append(this.card);
    /* A link to the section then brings the focus along. */
    section.tabIndex = -1;
    const heatMaps = data.heat ? [new HeatMap(this.card, data)] : [];
    this.charts = [...data.panels.map((panel) => new Chart(this.card, data, panel)), ...heatMaps];
    this.cursor = new Cursor(this);
    this.card.addEventListener("focusin", ({ target }) => target.matches("figure :focus-visible") && this.reveal(target));
    this.addNotes();
    this.view = [0, data.seconds];
    this.updateToolbar();
  }

  addNotes() {
    const { at_zero: atZero, step, panels, heat } = this.data;
    if (atZero.length) this.card.append(element("p", "muted", `At zero throughout: ${atZero.join(", ")}.`));
    const key = `A line is the mean of each ${formatTime(step, step < 60 ? 0.1 : 1)}, and its band reaches the ` +
      `lowest and highest reading.${panels.some(({ limit }) => limit) ? " Red dashes are limits." : ""}`;
    const keys = element("span", "", "The arrow keys read values, in longer steps with Shift. " +
      `${heat ? "Up and down choose a node. " : ""}Plus and minus zoom, and 0 shows all.`);
    keys.id = "chart-keys";
    const help = element("p", "muted on-screen", "Drag across a chart to zoom, and double-click to see all again. ", keys);
    this.card.append(element("p", "muted", key), help);
  }

  control(text, name, act, isPossible) {
    const button = element("button", "", text);
    button.title = name;
    button.setAttribute("aria-label", name);
    button.addEventListener("click", () => isPossible() && act());
    return { button, isPossible };
  }

  spanLegend() {
    const colors = new Map(this.data.spans.filter(({ color }) => color).map(({ label, color }) => [label, color]));
    const entry = ([label, color]) => Object.assign(element("span", "", swatch(color), label), { title: label });
    return element("div", "spans muted", ...[...colors].map(entry));
  }

  /* Gives the edges of the charts' part of the screen, which the toolbar does not cover. */
  freeRoom() {
    const { left, right, bottom } = this.toolbar.getBoundingClientRect();
    return { left, right, top: Math.max(bottom, 0), bottom: window.innerHeight };
  }

  /* A browser takes what lies under the toolbar to be in view. */
  reveal(target) {
    target.style.scrollMargin = `${this.toolbar.offsetHeight + FOCUS_MARGIN.top}px 0 ${FOCUS_MARGIN.bottom}px`;
    target.scrollIntoView({ block: "nearest" });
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
    /* A button that is really disabled would drop the focus. */
    for (const { button, isPossible } of this.controls) button.setAttribute("aria-disabled", String(!isPossible()));
  }

  /* Shows as much of this as lies within the run. Other sections follow `span`, which is by default all that is shown. */
  show(start, end, span = null) {
    const { seconds } = this.data;
    const width = Math.min(Math.max(end - start, this.narrowest()), seconds);
    const from = Math.max((start + end - width) / 2, 0);
    this.view = from + width < seconds ? [from, from + width] : [seconds - width, seconds];
    this.cursor.hide();
    for (const chart of this.charts) chart.show(this.view, this.marked);
    this.updateToolbar();
    document.dispatchEvent(new CustomEvent("timespan", { detail: [...(span ?? this.view)] }));
  }

  pan(share) {
    this.show(...this.view.map((seconds) => seconds + share * this.width()));
  }

  /* The time `fixed` keeps its place on the screen. */
  zoom(factor, fixed = (this.view[0] + this.view[1]) / 2) {
    const possible = Math.max(factor, this.narrowest() / this.width());
    this.show(...this.view.map((seconds) => fixed + (seconds - fixed) * possible));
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
