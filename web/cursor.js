/* The cursor that the charts share, which a pointer or the keyboard moves. */
/* global element */
/* exported Cursor */

const SHORTEST_DRAG_PIXELS = 6;
const LONG_MOVES_IN_VIEW = 20;
const ROWS_IN_LONG_MOVE = 10;

/* Each takes the cursor, the chart that has the focus, and whether Shift is held. */
const CHART_KEYS = {
  ArrowLeft: (cursor, chart, isLong) => cursor.move(chart, -1, isLong),
  ArrowRight: (cursor, chart, isLong) => cursor.move(chart, 1, isLong),
  Home: (cursor) => (cursor.seconds = cursor.timeline.view[0]),
  End: (cursor) => (cursor.seconds = cursor.timeline.view[1]),
  "+": (cursor) => cursor.timeline.zoom(0.5, cursor.seconds),
  "=": (cursor) => cursor.timeline.zoom(0.5, cursor.seconds),
  "-": (cursor) => cursor.timeline.zoom(2, cursor.seconds),
  0: (cursor) => cursor.timeline.reset(),
};
const ROW_KEYS = {
  ArrowUp: (cursor, heatMap, isLong) => heatMap.moveRow(isLong ? -ROWS_IN_LONG_MOVE : -1),
  ArrowDown: (cursor, heatMap, isLong) => heatMap.moveRow(isLong ? ROWS_IN_LONG_MOVE : 1),
};

class Cursor {
  constructor(timeline) {
    this.timeline = timeline;
    this.seconds = 0;
    /* This is the chart that shows its values, or null. */
    this.chart = null;
    this.spoken = element("div", "unseen");
    this.spoken.setAttribute("aria-live", "polite");
    this.spoken.setAttribute("aria-atomic", "true");
    timeline.card.append(this.spoken);
    for (const chart of timeline.charts) {
      this.followPointer(chart);
      this.followKeys(chart);
      this.closeOnTap(chart.tooltip);
    }
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.hide());
    document.addEventListener("pointerdown", (event) => this.chart?.plot.contains(event.target) || this.hide());
    /* The event comes late, so it may be of the scrolling that brought the chart into view. */
    window.addEventListener("scroll", () => window.scrollY === this.scrollY || this.hide());
    window.addEventListener("resize", () => this.hide());
  }

  hide() {
    this.chart = null;
    for (const chart of this.timeline.charts) chart.hideCursor();
  }

  showLine(from, to) {
    for (const chart of this.timeline.charts) chart.showCursor(from, to);
  }

  showValues(chart) {
    this.chart = chart;
    this.scrollY = window.scrollY;
    this.showLine(this.seconds, this.seconds);
    chart.showTooltip(this.seconds, this.timeline.freeRoom());
  }

  /* dygraphs' own touch handling would keep a finger on a chart from scrolling the page. */
  followPointer(chart) {
    let drag = null;
    const isDragging = (event) => drag && Math.abs(event.clientX - drag.x) >= SHORTEST_DRAG_PIXELS;
    const point = (event) => {
      this.seconds = chart.timeAt(event);
      chart.pointAtRow?.(event);
      if (isDragging(event)) this.showLine(drag.seconds, this.seconds);
      else this.showValues(chart);
    };
    const leave = () => {
      drag = null;
      if (this.chart === chart) this.hide();
    };
    chart.plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      drag = { x: event.clientX, seconds: chart.timeAt(event) };
      chart.plot.setPointerCapture(event.pointerId);
      point(event);
    });
    chart.plot.addEventListener("pointerup", (event) => {
      if (isDragging(event)) this.timeline.show(...[drag.seconds, chart.timeAt(event)].sort((a, b) => a - b));
      drag = null;
    });
    chart.plot.addEventListener("pointermove", point);
    chart.plot.addEventListener("pointercancel", leave);
    /* A finger leaves as it lifts, and what it pointed at should stay. */
    chart.plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || leave());
    chart.plot.addEventListener("dblclick", () => this.timeline.reset());
  }

  /* On a touch screen the tooltip takes taps, so that one on it closes it and does nothing beneath. */
  closeOnTap({ box }) {
    for (const type of ["pointerdown", "pointermove"]) box.addEventListener(type, (event) => event.stopPropagation());
    /* A click would not do, since the tap that opens a tooltip under the finger ends in one. */
    box.addEventListener("touchend", (event) => {
      if (event.cancelable) event.preventDefault();
      this.hide();
    });
  }

  followKeys(chart) {
    const { plot } = chart;
    const keys = { ...CHART_KEYS, ...(chart.moveRow && ROW_KEYS) };
    plot.tabIndex = 0;
    /* In any other role, a screen reader would keep the arrows for itself. */
    plot.setAttribute("role", "application");
    plot.setAttribute("aria-roledescription", "chart");
    plot.setAttribute("aria-describedby", "chart-keys");
    plot.addEventListener("focus", () => plot.matches(":focus-visible") && this.read(chart));
    plot.addEventListener("blur", () => this.chart === chart && this.hide());
    plot.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key](this, chart, event.shiftKey);
      this.read(chart);
    });
  }

  /* Moves to the middle of another point. The view follows if that lies outside it. */
  move(chart, direction, isLong) {
    const { timeline } = this;
    const points = isLong ? Math.ceil(timeline.width() / LONG_MOVES_IN_VIEW / chart.step) : 1;
    const last = Math.ceil(timeline.data.seconds / chart.step - 1e-6) - 1;
    const point = Math.min(Math.floor(this.seconds / chart.step), last) + direction * points;
    this.seconds = point < 0 ? 0 : Math.min((point + 0.5) * chart.step, timeline.data.seconds);
    const beyond = this.seconds - this.nearestInView();
    if (beyond) timeline.pan(beyond / timeline.width());
  }

  nearestInView() {
    return Math.min(Math.max(this.seconds, this.timeline.view[0]), this.timeline.view[1]);
  }

  read(chart) {
    this.seconds = this.nearestInView();
    this.timeline.reveal(chart.plot);
    this.showValues(chart);
    this.spoken.textContent = chart.tooltip.text();
  }
}
