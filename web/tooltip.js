/* The box that gives a chart's values at the cursor. */
/* global element, formatTime, swatch */
/* exported Tooltip */

const TOOLTIP_GAP = 12;
const TOOLTIP_MARGIN = 4;

class Tooltip {
  constructor(plot) {
    this.plot = plot;
    this.box = element("div", "tooltip readings");
    /* A screen reader gets the same words from the timeline's live region. */
    this.box.setAttribute("aria-hidden", "true");
    plot.append(this.box);
    this.hide();
  }

  hide() {
    this.box.hidden = true;
  }

  /* Each reading has a label and a value, and may have a color and a spread. */
  fill(seconds, step, readings, spans) {
    const precision = step < 1 ? 0.1 : 1;
    /* Rounding to the nearest could give two points one time. */
    const time = formatTime(Math.floor(seconds / precision + 1e-6) * precision, precision);
    const name = (color, label) => element("span", "name", ...(color ? [swatch(color)] : []), label);
    this.box.replaceChildren(
      element("div", "muted", time),
      ...readings.map(({ color, label, value, spread }) => element("div", "reading",
        name(color, `${label}: `), element("strong", "", value), element("span", "muted", spread ? ` (${spread})` : ""))),
      ...spans.map(({ color, label }) => element("div", "span muted", name(color, label))),
    );
  }

  text() {
    return [...this.box.children].map((row) => row.textContent).join(". ");
  }

  /* `x` and `y` count from the plot's corner. `room` has the edges of the screen's part that the box must stay in. */
  show(x, y, room) {
    this.box.hidden = false;
    const plot = this.plot.getBoundingClientRect();
    const { width, height } = this.box.getBoundingClientRect();
    const within = (start, size, low, high) => Math.max(Math.min(start, high - TOOLTIP_MARGIN - size), low + TOOLTIP_MARGIN);
    const across = (start) => within(start, width, room.left, room.right);
    const down = (start) => within(start, height, room.top, room.bottom);
    const beside = [plot.left + x + TOOLTIP_GAP, plot.left + x - TOOLTIP_GAP - width].find((left) => across(left) === left);
    /* Where neither side of the cursor has room, the box goes above or below the plot, so as not to cover it. */
    const above = plot.top - TOOLTIP_MARGIN - height;
    const top = beside !== undefined ? plot.top + y : down(above) === above ? above : plot.bottom;
    this.box.style.left = `${(beside ?? across(plot.left + x - width / 2)) - plot.left}px`;
    this.box.style.top = `${down(top) - plot.top}px`;
  }
}
