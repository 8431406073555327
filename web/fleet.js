/* The fleet's live table. Rows are changed in place, so that a selection or a tooltip survives a refresh. */
/* global formatTime */

const GIB = 2 ** 30;
const FIRST_ROWS = 200;
const HOT_CELSIUS = 85;
const FULL_PERCENT = 95;
/* The worst comes first. */
const TONES = { dead: "critical", error: "critical", stale: "warning", degraded: "warning", busy: "info", up: "", idle: "good" };

const known = (value) => typeof value === "number";
const whole = (value, unit) => (known(value) ? Math.round(value) + unit : "–");
const share = (used, total) => (known(used) && known(total) ? `${(used / GIB).toFixed(1)} / ${Math.round(total / GIB)} GiB` : "–");

function describeGpus(worker) {
  if (!worker.gpu_count) return worker.gpu_count === 0 ? "none" : "–";
  return `${worker.gpu_count} × ${(worker.gpu_model ?? "GPU").replace(/NVIDIA (GeForce )?/g, "")}`;
}

function listGpus(worker) {
  const describe = (gpu) =>
    `GPU ${gpu.index}, ${gpu.name}: ${whole(gpu.utilization_percent, "%")}, ` +
    `${share(gpu.memory_used_bytes, gpu.memory_total_bytes)}, ${whole(gpu.temperature_celsius, " °C")}`;
  return (worker.gpus ?? []).filter(Boolean).map(describe).join("\n");
}

const COLUMNS = [
  { title: "Host", field: "host", isText: true, text: (w) => w.host, tip: (w) => w.address },
  { title: "State", field: "state", isText: true, text: (w) => w.state, tone: (w) => `badge ${TONES[w.state]}`, note: (w) => w.reason },
  { title: "CPU", field: "cpu_percent", text: (w) => whole(w.cpu_percent, "%"), line: "cpu_percent" },
  { title: "Memory", field: "memory_used_bytes", text: (w) => share(w.memory_used_bytes, w.memory_total_bytes) },
  { title: "GPUs", field: "gpu_model", isText: true, text: describeGpus, tip: listGpus },
  { title: "GPU use", field: "gpu_percent", text: (w) => whole(w.gpu_percent, "%"), line: "gpu_percent", tip: listGpus },
  {
    title: "VRAM", field: "vram_used_bytes", line: "vram_fullest_percent", tip: listGpus,
    text: (w) => share(w.vram_used_bytes, w.vram_total_bytes),
    tone: (w) => (w.vram_fullest_percent >= FULL_PERCENT ? "warning" : ""),
  },
  {
    title: "Temp.", field: "temperature_celsius",
    text: (w) => whole(w.temperature_celsius, " °C"),
    tone: (w) => (w.temperature_celsius >= HOT_CELSIUS ? "critical" : ""),
  },
  { title: "Power", field: "power_watts", text: (w) => whole(w.power_watts, " W") },
  { title: "NVLink", field: "nvlink_gpus", text: (w) => (w.nvlink_gpus === 0 ? "no" : whole(w.nvlink_gpus, " GPUs")) },
];

const view = { workers: [], order: null, state: "", showsAll: false, isPrinting: false, rows: new Map(), buttons: new Map() };
const byId = (id) => document.getElementById(id);
const names = new Intl.Collator("en", { numeric: true });

function add(parent, tag, namespace = parent.namespaceURI) {
  return parent.appendChild(document.createElementNS(namespace, tag));
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function setAttribute(element, name, value) {
  if (!value) element.removeAttribute(name);
  else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/* An unknown value leaves a gap, and a lone one is a dot. */
function pathOf(values) {
  const step = (value, i) => {
    const point = `${i} ${100 - value}`;
    return known(values[i - 1]) ? `L${point}` : `M${point}h0`;
  };
  return values.map((value, i) => (known(value) ? step(value, i) : "")).join("");
}

function makeRow() {
  const row = document.createElement("tr");
  for (const column of COLUMNS) {
    const cell = add(row, column.field === "host" ? "th" : "td");
    cell.className = column.field === "gpu_model" ? "model" : column.isText ? "" : "number";
    add(cell, "span");
    if (column.note) add(cell, "small");
    if (column.line) {
      const picture = add(cell, "svg", "http://www.w3.org/2000/svg");
      picture.setAttribute("preserveAspectRatio", "none");
      picture.setAttribute("aria-hidden", "true");
      add(picture, "path");
    }
  }
  return row;
}

function fillRow(row, worker) {
  COLUMNS.forEach((column, i) => {
    const cell = row.children[i];
    setText(cell.firstChild, column.text(worker));
    setAttribute(cell.firstChild, "class", column.tone?.(worker));
    setAttribute(cell, "title", column.tip?.(worker));
    if (column.note) setText(cell.lastChild, column.note(worker) ?? "");
    if (column.line) {
      const values = worker.history[column.line];
      setAttribute(cell.lastChild, "viewBox", `-2 -10 ${values.length + 3} 120`);
      setAttribute(cell.lastChild.firstChild, "d", pathOf(values));
    }
  });
}

function compareWorkers(a, b) {
  const { field, descending } = view.order;
  const [left, right] = [a, b].map((w) => (field === "state" ? Object.keys(TONES).indexOf(w.state) : (w[field] ?? null)));
  if (left === null || right === null) return (left === null) - (right === null) || names.compare(a.host, b.host);
  const order = known(left) ? left - right : names.compare(left, right);
  return (descending ? -order : order) || names.compare(a.host, b.host);
}

function isChosen(worker) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const text = `${worker.host} ${worker.address} ${worker.gpu_model ?? ""}`.toLowerCase();
  return (!view.state || worker.state === view.state) && words.every((word) => text.includes(word));
}

function drawRows(workers) {
  const body = byId("rows");
  const rows = new Map(workers.map((worker) => [worker.address, view.rows.get(worker.address) ?? makeRow()]));
  for (const [address, row] of view.rows) if (!rows.has(address)) row.remove();
  let next = body.firstChild;
  for (const worker of workers) {
    const row = rows.get(worker.address);
    fillRow(row, worker);
    if (row === next) next = row.nextSibling;
    else body.insertBefore(row, next);
  }
  view.rows = rows;
}

function draw() {
  if (!view.order) return;
  for (const [state, button] of view.buttons) {
    const count = view.workers.filter((worker) => !state || worker.state === state).length;
    setText(button, state ? `${count} ${state}` : `All ${count}`);
    /* To hide the button that has the focus would drop that. */
    button.hidden = Boolean(state) && !count && state !== view.state && button !== document.activeElement;
    button.setAttribute("aria-pressed", state === view.state);
  }
  COLUMNS.forEach((column, i) => {
    const direction = view.order.descending ? "descending" : "ascending";
    setAttribute(byId("headings").children[i], "aria-sort", column.field === view.order.field && direction);
  });
  const chosen = view.workers.filter(isChosen).sort(compareWorkers);
  drawRows(view.showsAll || view.isPrinting ? chosen : chosen.slice(0, FIRST_ROWS));
  byId("nothing").hidden = chosen.length > 0;
  const isWhole = view.rows.size >= chosen.length;
  if (isWhole && byId("more").contains(document.activeElement)) byId("workers").focus({ preventScroll: true });
  byId("more").hidden = isWhole;
  setText(byId("more").firstChild, `Show all ${chosen.length}`);
}

function onClick(button, change) {
  button.addEventListener("click", () => {
    change();
    draw();
  });
}

function makeControls() {
  for (const column of COLUMNS) {
    const heading = add(byId("headings"), "th");
    const button = add(heading, "button");
    heading.className = column.isText ? "" : "number";
    button.textContent = column.title;
    onClick(button, () => {
      const descending = view.order?.field === column.field ? !view.order.descending : !column.isText;
      view.order = { field: column.field, descending };
    });
  }
  for (const state of ["", ...Object.keys(TONES)]) {
    const button = Object.assign(add(byId("states"), "button"), { className: TONES[state] ?? "", hidden: true });
    view.buttons.set(state, button);
    onClick(button, () => (view.state = view.state === state ? "" : state));
  }
  onClick(byId("more").firstChild, () => (view.showsAll = true));
  byId("search").addEventListener("input", draw);
  for (const type of ["beforeprint", "afterprint"]) {
    window.addEventListener(type, () => {
      view.isPrinting = type === "beforeprint";
      draw();
    });
  }
}

function showTrouble(text) {
  byId("trouble").hidden = !text;
  setText(byId("trouble"), text ?? "");
}

async function refresh(seconds) {
  try {
    /* A relative address would keep a password from the page's own, which fetch refuses. */
    const response = await fetch(new URL("workers", location.origin + location.pathname), { signal: AbortSignal.timeout(8000) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    const reading = await response.json();
    seconds = reading.interval_seconds;
    if (reading.age_seconds > 3 * (seconds + reading.timeout_seconds) + 2) throw new Error("they are out of date");
    view.workers = reading.workers;
    view.order = view.order ?? reading.order;
    showTrouble(reading.error ? `The workers' state is unknown: ${reading.error}` : reading.warning);
    setText(byId("freshness"), `Updated at ${new Date(Date.now() - 1000 * reading.age_seconds).toLocaleTimeString()}`);
    setText(
      byId("legend"),
      `The lines show the last ${formatTime(reading.history_seconds, 1)}, from 0 to 100%. VRAM's is of the fullest card.`,
    );
  } catch (error) {
    /* Old figures must not pass for the present. */
    view.workers = view.workers.map(({ host, address, history }) => ({ host, address, history, state: "stale" }));
    showTrouble(`jobmeter gives no readings (${error.message}). This page keeps trying.`);
  }
  setTimeout(refresh, 1000 * seconds, seconds);
  draw();
}

makeControls();
refresh(2);
