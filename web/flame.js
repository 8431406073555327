/* The flame graph of one run, which follows the charts' span, and the links to it from findings and tables. */
/* global FlameGraph, StateChoice, ThreadChoice, element, formatSampled, formatShare, formatTime, pushButton, timeline */

const RUN_KEYS = { own: "your code", library: "libraries", mark: "waits and the kernel", program: "programs" };

class RunFlame {
  constructor(parent, data) {
    this.data = data;
    this.span = null;
    const allSeconds = new Float64Array(data.stacks.length);
    const threadSeconds = new Float64Array(data.threads.length);
    for (const row of data.times) {
      for (let i = 4; i < row.length; i += 2) {
        allSeconds[row[1]] += row[i];
        if (data.states[row[2]] !== "idle") threadSeconds[row[0]] += row[i];
      }
    }
    const update = () => this.graph.update();
    this.states = new StateChoice(data.states, update);
    this.threads = new ThreadChoice(data.threads, threadSeconds, update);
    const controls = [...this.states.elements, this.threads.element];
    this.graph = new FlameGraph(parent, data, this, { controls, keys: RUN_KEYS, allSeconds });
    update();
    document.addEventListener("timespan", ({ detail }) => {
      this.span = detail;
      update();
    });
  }

  /* Gives the first and the last edge of the windows that come nearest to the span, or null if none reaches into it. */
  edges() {
    const { windows } = this.data;
    const last = windows.length - 1;
    const [start, end] = this.span ?? [windows[0], windows[last]];
    if (end < windows[0] || start > windows[last]) return null;
    const nearest = (time) => windows.reduce((best, edge, i) => (Math.abs(edge - time) < Math.abs(windows[best] - time) ? i : best), 0);
    const [from, to] = [nearest(start), nearest(end)];
    if (from < to) return [from, to];
    return from === last || (from > 0 && (start + end) / 2 < windows[from]) ? [from - 1, from] : [from, from + 1];
  }

  spanWords(edges) {
    const shown = edges?.map((edge) => this.data.windows[edge]);
    const [start, end] = shown ?? this.span;
    const precision = end - start < 60 ? 0.1 : end - start < 7200 ? 1 : 60;
    const words = (span) => span.map((seconds) => formatTime(seconds, precision)).join(" to ");
    if (!shown) return `${words(this.span)}, which the profile does not cover`;
    const isWhole = edges[1] - edges[0] === this.data.windows.length - 1;
    const isAsked = !this.span || words(shown) === words(this.span) || (isWhole && this.span[0] <= start && this.span[1] >= end - 0.1);
    return words(shown) + (isAsked ? "" : ` (the nearest that the profile has to ${words(this.span)})`);
  }

  measure(tree) {
    const edges = this.edges();
    const [from, to] = edges ?? [0, 0];
    const group = this.threads.chosen();
    const [members, isChosen] = [new Set(group.members), this.states.chosen()];
    const seconds = new Float64Array(tree.stacks.length);
    for (const row of this.data.times) {
      if (!members.has(row[0]) || !isChosen[row[2]]) continue;
      for (let i = 3; i < row.length; i += 2) if (row[i] >= from && row[i] < to) seconds[row[1]] += row[i + 1];
    }
    const lack = group.mayLack ? " Threads that are summed over several ranks are left out." : "";
    this.graph.status.value = `${this.states.words()} of ${group.name}, from ${this.spanWords(edges)}.${lack}`;
    return seconds;
  }

  label(box) {
    return box.frame.name;
  }

  tone(box) {
    return box.frame.kind;
  }

  withShare(seconds) {
    return `${formatSampled(seconds)}, ${formatShare(seconds / (this.graph.totals[0] || 1))}`;
  }

  figures(box) {
    return this.withShare(this.graph.totals[box.index]);
  }

  matched(frames) {
    return this.withShare(this.graph.tree.secondsUnder(frames, this.graph.seconds));
  }

  /* The charts, where there are any, take the span too, and then announce it. Null is the whole run. */
  setSpan(span) {
    if (typeof timeline === "undefined") document.dispatchEvent(new CustomEvent("timespan", { detail: span }));
    else if (span) timeline.mark(...span);
    else timeline.reset();
  }

  reset(state) {
    this.states.set(state);
    this.threads.reset();
    this.setSpan(null);
  }

  showFinding({ threads, state, frame }, span) {
    const [name, source] = this.data.frames[frame] ?? [];
    this.threads.set(threads);
    this.states.set(this.data.states[state]);
    this.graph.pick((each) => each.name === name && each.source === source, name);
    this.setSpan(span);
    this.graph.reveal();
  }

  /* A row of a table is about all threads in the whole run. */
  showFunction(test, name, state) {
    this.graph.pick(test, name);
    this.reset(state);
    this.graph.reveal();
  }
}

function linkFindings(flame) {
  for (const about of document.querySelectorAll("[data-finding]")) {
    const { finding, from, to } = about.dataset;
    if (!flame.data.findings[finding]) continue;
    const link = element("a", "on-screen", "Show in the flame graph");
    link.href = "#profile";
    link.addEventListener("click", (event) => {
      event.preventDefault();
      flame.showFinding(flame.data.findings[finding], from ? [Number(from), Number(to)] : null);
    });
    about.insertBefore(link, about.querySelector(".gain"));
  }
}

function linkTables(flame) {
  for (const cell of document.querySelectorAll("#profile [data-file]")) {
    const [name, file] = [cell.textContent, cell.dataset.file];
    const test = (frame) => frame.name === name && (!file || frame.source === file);
    if (!flame.graph.tree.frames.some(test)) continue;
    const button = pushButton(name, () => flame.showFunction(test, name, cell.closest("#waits") ? "waiting" : "running"));
    button.title = "Show in the flame graph";
    cell.replaceChildren(button);
  }
}

const flameData = document.getElementById("flame-data");
if (flameData) {
  const flame = new RunFlame(flameData.parentElement, JSON.parse(flameData.textContent));
  linkFindings(flame);
  linkTables(flame);
}
