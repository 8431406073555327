/* The node-by-time heat map, which follows the charts' time axis. src/report/charts/heat_map.h describes the data. */
/* global Tooltip, element, formatQuantity, timeTicks */
/* exported HeatMap */

const HEAT_LEVELS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmno";
const NAMED_ROWS = 12;
const NAMED_ROW_PIXELS = 18;
const MOST_CROWD_PIXELS = 160;

function colorRamp(colors) {
  const stops = colors.map((color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16)));
  return new Map([...HEAT_LEVELS].map((level, i) => {
    const place = (i / (HEAT_LEVELS.length - 1)) * (stops.length - 1);
    const low = Math.min(Math.floor(place), stops.length - 2);
    return [level, [...stops[low].map((part, c) => part + (stops[low + 1][c] - part) * (place - low)), 255]];
  }));
}

class HeatMap {
  constructor(parent, data) {
    this.data = data;
    this.heat = data.heat;
    this.step = this.heat.step;
    this.ramp = colorRamp(this.heat.colors);
    this.view = [0, data.seconds];
    this.names = element("div", "names");
    this.cells = element("div", "cells");
    this.axis = element("div", "axis");
    this.cursor = element("div", "cursor");
    this.rowMark = element("div", "row-mark");
    this.plot = element("div", "field", this.cells, this.axis, this.cursor, this.rowMark);
    this.tooltip = new Tooltip(this.plot);
    this.scale = element("span", "scale muted");
    this.search = element("input", "on-screen");
    Object.assign(this.search, { type: "search", placeholder: "Find a node", hidden: this.heat.hosts.length <= NAMED_ROWS });
    this.search.setAttribute("aria-label", "Find a node");
    this.search.addEventListener("input", () => this.draw());
    this.buttons = this.heat.maps.map((map) => {
      const button = element("button", "", map.title);
      button.addEventListener("click", () => this.choose(map));
      return button;
    });
    const caption = element("figcaption", "", element("h3", "", "Nodes"), element("span", "muted", "most unusual first"),
      element("span", "choices", ...this.buttons), this.search, this.scale);
    parent.append(element("figure", "heat", caption, element("div", "rows", this.names, this.plot)));
    this.choose(this.heat.maps[0]);
    new ResizeObserver(() => this.drawAxis()).observe(this.plot);
  }

  choose(map) {
    this.map = map;
    this.buttons.forEach((button, i) => button.setAttribute("aria-pressed", String(this.heat.maps[i] === map)));
    const bar = element("span", "ramp");
    bar.style.background = `linear-gradient(to right, ${this.heat.colors.join(", ")})`;
    this.scale.replaceChildren("0", bar, map.top_text);
    this.plot.setAttribute("aria-label", `${map.title} of each node over time`);
    this.draw();
  }

  nameOf([host]) {
    const note = this.heat.notes[host];
    return this.heat.hosts[host] + (note ? ` (${note})` : "");
  }

  /* Each cell is one pixel, which the browser stretches. `first` is the place of the first row. */
  band(rows, first, pixels) {
    const canvas = element("canvas", pixels < rows.length ? "" : "sharp");
    [canvas.width, canvas.height] = [rows[0][1].length, rows.length];
    const image = new ImageData(canvas.width, canvas.height);
    rows.forEach(([, levels], y) => [...levels].forEach((level, x) => {
      image.data.set(this.ramp.get(level) ?? [0, 0, 0, 0], 4 * (y * canvas.width + x));
    }));
    canvas.getContext("2d").putImageData(image, 0, 0);
    const band = element("div", "band", canvas);
    band.style.height = `${pixels}px`;
    this.cells.append(band);
    return { band, canvas, rows, first };
  }

  addName(text, className, pixels) {
    const name = element("div", className, text);
    name.title = text;
    name.style.height = `${pixels}px`;
    this.names.append(name);
  }

  draw() {
    const wanted = this.search.value.trim().toLowerCase();
    const rows = this.map.rows.filter((row) => this.nameOf(row).toLowerCase().includes(wanted));
    const named = rows.length <= NAMED_ROWS + 4 ? rows : rows.slice(0, NAMED_ROWS);
    const crowd = rows.slice(named.length);
    /* This is the place of the cursor's row, among those that are shown. */
    this.row = 0;
    this.rowCount = rows.length;
    this.hideCursor();
    this.names.replaceChildren();
    this.cells.replaceChildren();
    this.bands = named.map((row, place) => {
      this.addName(this.nameOf(row), this.heat.notes[row[0]] ? "warning toned" : "", NAMED_ROW_PIXELS - 1);
      return this.band([row], place, NAMED_ROW_PIXELS - 1);
    });
    if (crowd.length) {
      const pixels = Math.min(crowd.length * 6, MOST_CROWD_PIXELS);
      const leftOut = this.map.left_out && !wanted ? `, and ${this.map.left_out} typical ones not shown` : "";
      this.addName(`${crowd.length} more${leftOut}`, "crowd muted", pixels);
      this.bands.push(this.band(crowd, named.length, pixels));
    }
    if (!rows.length) this.addName("No such node", "muted", NAMED_ROW_PIXELS);
    this.show(this.view);
  }

  percentAt(seconds) {
    return (100 * (seconds - this.view[0])) / (this.view[1] - this.view[0]);
  }

  drawAxis() {
    this.axis.replaceChildren(...timeTicks(...this.view, this.plot.offsetWidth).map(({ v, label }) => {
      const tick = element("span", "", label);
      tick.style.left = `${this.percentAt(v)}%`;
      return tick;
    }));
  }

  show(view) {
    this.view = view;
    for (const { canvas } of this.bands) {
      canvas.style.left = `${this.percentAt(0)}%`;
      canvas.style.width = `${this.percentAt(canvas.width * this.step) - this.percentAt(0)}%`;
    }
    this.drawAxis();
  }

  timeAt(event) {
    const { left, width } = this.plot.getBoundingClientRect();
    return this.view[0] + Math.min(Math.max((event.clientX - left) / width, 0), 1) * (this.view[1] - this.view[0]);
  }

  showCursor(from, to) {
    const [left, right] = [Math.min(from, to), Math.max(from, to)].map((seconds) => this.percentAt(seconds));
    this.cursor.hidden = false;
    this.cursor.classList.toggle("selecting", from !== to);
    this.cursor.style.left = `${left}%`;
    this.cursor.style.width = `${right - left}%`;
    this.hideTooltip();
  }

  hideCursor() {
    this.cursor.hidden = true;
    this.hideTooltip();
  }

  hideTooltip() {
    this.rowMark.hidden = true;
    this.tooltip.hide();
  }

  moveRow(by) {
    this.row = Math.max(Math.min(this.row + by, this.rowCount - 1), 0);
  }

  pointAtRow({ clientY }) {
    const under = this.bands.findLast(({ band }) => band.getBoundingClientRect().top <= clientY) ?? this.bands[0];
    if (!under) return;
    const { top, height } = under.band.getBoundingClientRect();
    const place = Math.floor((Math.max(clientY - top, 0) / height) * under.rows.length);
    this.row = under.first + Math.min(place, under.rows.length - 1);
  }

  readingAt(row, seconds) {
    const { top, unit } = this.map;
    const level = HEAT_LEVELS.indexOf(row[1][Math.min(Math.floor(seconds / this.step), row[1].length - 1)]);
    const value = formatQuantity((level / (HEAT_LEVELS.length - 1)) * top, unit, top);
    return { label: this.nameOf(row), value: level < 0 ? "no reading" : `about ${value}` };
  }

  showTooltip(seconds, room) {
    const under = this.bands.findLast(({ first }) => first <= this.row);
    this.tooltip.fill(seconds, this.step, under ? [this.readingAt(under.rows[this.row - under.first], seconds)] : [], []);
    if (!under) return;
    const height = under.band.offsetHeight / under.rows.length;
    const top = under.band.offsetTop + (this.row - under.first) * height;
    Object.assign(this.rowMark.style, { top: `${top}px`, height: `${height}px` });
    this.rowMark.hidden = false;
    this.tooltip.show((this.percentAt(seconds) / 100) * this.plot.offsetWidth, top + height + 4, room);
  }
}
