/* A flame graph with its search, zoom, keys and details. d3-flame-graph draws it.
 *
 * Its `subject` says what the boxes measure:
 *   measure(tree)       gives the seconds of each stack itself, which are the widths
 *   label(box), tone(box), figures(box)       give a box's text, the name of its colour, and its details
 *   matched(frames)     gives the time under those frames, in words
 *   reset()             undoes its own choices, and calls `update`
 */
/* global d3, flamegraph, FlameTree, checkbox, element, pushButton */
/* exported FlameGraph */

const ROW_PIXELS = 20;
const FEWEST_ROWS = 10;
const MOST_ROWS = 20;
/* The graph is made no higher for boxes with less than this share of all time. Scrolling reaches them. */
const MINOR_SHARE = 0.05;
const NARROWEST_BOX_PIXELS = 3;
/* These fit both A4 and Letter. */
const PAPER_PIXELS = 640;
const PAPER_ROWS = 32;
const HELP = "Point at a box for its figures, and click it to zoom. With the focus in the graph, the arrows move, " +
  "Enter zooms in and Escape zooms out.";

/* The library sets widths and labels in animations, which a printer would not wait for. With these in place of
 * d3-transition, each change takes effect at once, and the page is 30 kB smaller. */
for (const method of ["transition", "duration", "delay", "ease"]) {
  d3.selection.prototype[method] = function () {
    return this;
  };
}

class FlameGraph {
  /* `allSeconds` has each stack's time under any choice, and `keys` the words for each tone. */
  constructor(parent, data, subject, { controls, keys, allSeconds }) {
    Object.assign(this, { subject, allSeconds, picked: null, isPrinting: false });
    this.trees = [true, false].map((isShort) => new FlameTree(data, isShort));
    this.makeElements(parent, controls, keys);
    if (data.is_pruned) this.card.append(element("p", "muted", "To keep the page small, the lightest calls are summed as [light calls]."));
    this.chart = flamegraph.default().inverted(true).cellHeight(ROW_PIXELS)
      .sort((a, b) => b.data.value - a.data.value).label((node) => node.data.name);
    this.chooseTree();
    this.followInput();
  }

  makeElements(parent, controls, keys) {
    this.search = element("input", "");
    Object.assign(this.search, { type: "search", placeholder: "Find a function or file", spellcheck: false });
    this.search.setAttribute("aria-label", this.search.placeholder);
    this.allFrames = checkbox("All frames", () => {
      this.chooseTree();
      this.update();
    });
    this.allFrames.label.title = "Also show start-up, and the other library frames that lead to your code";
    this.allFrames.label.hidden = this.trees[0].boxOfStack.every((box, i) => box.depth === this.trees[1].boxOfStack[i].depth);
    const reset = pushButton("Reset", () => {
      this.pick(null);
      this.subject.reset();
    });
    this.status = element("output", "flame-status");
    this.found = element("output", "flame-found");
    this.drawing = element("div", "");
    this.drawing.setAttribute("aria-hidden", true);
    this.empty = element("p", "muted flame-empty", "The profile has no such time.");
    this.view = element("div", "flame-view", this.drawing, this.empty);
    this.view.tabIndex = 0;
    this.view.setAttribute("role", "application");
    this.view.setAttribute("aria-label", `Flame graph. ${HELP}`);
    this.details = element("output", "flame-details");
    this.cut = element("p", "muted");
    const key = Object.entries({ ...keys, found: "found" }).map(([tone, words]) => {
      const swatch = element("i", "");
      swatch.dataset.tone = tone;
      return element("span", "", swatch, words);
    });
    this.card = element("div", "card flame",
      element("div", "flame-controls", ...controls, this.allFrames.label, element("div", "flame-search", this.search, reset)),
      this.status, this.found, element("div", "", this.view, this.details), this.cut,
      element("p", "muted flame-key", ...key));
    parent.append(this.card);
  }

  /* The height suits every span and thread, so that a change of those does not move the page. */
  chooseTree() {
    this.tree = this.trees[Number(this.allFrames.input.checked)];
    this.zoomed = this.current = this.tree.root;
    const totals = this.tree.totals(this.allSeconds);
    const major = this.tree.boxes.filter(({ index }) => totals[index] >= MINOR_SHARE * totals[0]);
    const rows = Math.max(...major.map(({ depth }) => depth + 1));
    /* The half row shows that there is more below. */
    this.view.style.setProperty("--height", `${ROW_PIXELS * (Math.min(Math.max(rows, FEWEST_ROWS), MOST_ROWS) + 0.5)}px`);
  }

  followInput() {
    const boxAt = ({ target }) => {
      const group = target.closest("g");
      return group && d3.select(group).datum().data.box;
    };
    /* The library's own zoom would only widen the boxes that it already has. */
    this.drawing.addEventListener("click", (event) => {
      event.stopPropagation();
      if (boxAt(event)) this.zoom(boxAt(event));
    }, true);
    this.drawing.addEventListener("pointermove", (event) => event.pointerType === "touch" || this.describe(boxAt(event)));
    this.drawing.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.describe(null));
    document.addEventListener("pointerdown", ({ target }) => this.view.contains(target) || this.describe(null));
    this.view.addEventListener("focus", () => this.view.matches(":focus-visible") && this.moveTo(this.current));
    this.view.addEventListener("blur", () => this.describe(null));
    this.view.addEventListener("keydown", (event) => this.followKey(event));
    this.search.addEventListener("input", () => {
      this.picked = null;
      this.highlight();
    });
    new ResizeObserver(() => this.isPrinting || this.view.clientWidth === this.chart.width() || this.draw()).observe(this.view);
    for (const [name, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
      window.addEventListener(name, () => {
        this.isPrinting = isPrinting;
        this.draw();
      });
    }
  }

  followKey(event) {
    const node = this.nodes.get(this.current);
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    const row = [...this.nodes.values()].filter(({ depth }) => depth === node.depth).sort((a, b) => a.x0 - b.x0);
    const move = (to) => this.moveTo((to ?? node).data.box);
    const act = {
      ArrowUp: () => move(node.parent),
      ArrowDown: () => move(node.children?.[0]),
      ArrowLeft: () => move(row[row.indexOf(node) - 1]),
      ArrowRight: () => move(row[row.indexOf(node) + 1]),
      Home: () => move(this.nodes.get(this.tree.root)),
      Enter: () => this.zoom(this.current),
      Escape: () => this.zoom(this.tree.root, this.current),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  /* Takes up a change in what the subject measures. */
  update() {
    this.seconds = this.subject.measure(this.tree);
    this.totals = this.tree.totals(this.seconds);
    this.lines = this.tree.lines(this.seconds);
    while (this.zoomed.caller && !this.totals[this.zoomed.index]) this.zoomed = this.zoomed.caller;
    this.draw();
  }

  /* Only boxes that are wide enough to see reach the library, which keeps a large profile quick. */
  draw() {
    const { tree, totals, zoomed } = this;
    const width = this.isPrinting ? PAPER_PIXELS : this.view.clientWidth;
    const path = [];
    for (let box = zoomed; box; box = box.caller) path[box.depth] = box;
    const isEmpty = !totals[0];
    const least = isEmpty ? Infinity : (totals[zoomed.index] * NARROWEST_BOX_PIXELS) / width;
    const widths = Float64Array.from(totals);
    for (const box of path) widths[box.index] = totals[zoomed.index] || 1;
    const nested = tree.nested(widths, least, (box) => (path[box.depth] ?? box) === box, (box) => this.subject.label(box));
    this.drawing.replaceChildren();
    d3.select(this.drawing).datum(nested).call(this.chart.width(width));
    this.groups = d3.select(this.drawing).selectAll("g").attr("data-tone", ({ data }) => this.subject.tone(data.box))
      .classed("own", ({ data }) => data.box.frame.kind === "own").classed("above", ({ depth }) => depth < zoomed.depth);
    this.nodes = new Map(this.groups.data().map((node) => [node.data.box, node]));
    this.frameRows(width, this.nodes.get(tree.root).height + 1);
    this.drawing.hidden = isEmpty;
    this.empty.hidden = !isEmpty;
    while (!this.nodes.has(this.current)) this.current = this.current.caller;
    this.highlight();
    this.describe(null);
  }

  /* Paper does not scroll, and all rows of a deep stack would be too small to read there. */
  frameRows(width, rows) {
    const shown = this.isPrinting ? Math.min(rows, PAPER_ROWS) : rows;
    const first = Math.min(Math.max(this.zoomed.depth - 1, 0), rows - shown);
    d3.select(this.drawing).select("svg").attr("height", ROW_PIXELS * shown)
      .attr("viewBox", [0, ROW_PIXELS * first, width, ROW_PIXELS * shown].join(" "));
    this.cut.hidden = shown === rows;
    this.cut.textContent = `These are rows ${first + 1} to ${first + shown} of ${rows}.`;
  }

  zoom(box, current = box) {
    [this.zoomed, this.current] = [box, current];
    this.draw();
    this.moveTo(this.current);
  }

  moveTo(box) {
    this.current = box;
    this.groups.classed("current", ({ data }) => data.box === box);
    this.describe(box);
    this.groups.filter(".current").node().scrollIntoView({ block: "nearest" });
  }

  describe(box) {
    if (box && box === this.described) return;
    this.described = box;
    this.details.classList.toggle("active", Boolean(box));
    /* The help would otherwise be read out each time that the pointer leaves. */
    this.details.setAttribute("aria-live", box ? "polite" : "off");
    if (!box) return this.details.replaceChildren(element("span", "muted", HELP));
    const line = this.lines[box.index];
    const source = box.frame.source && line ? `${box.frame.source}:${line}` : box.frame.source;
    this.details.replaceChildren(element("strong", "", this.subject.figures(box)), " ",
      element("span", "", element("code", "", box.frame.name), " ", element("code", "muted", source)));
  }

  /* Highlights the frames that pass a test, or with null none, and zooms out. `update` must follow. */
  pick(test, name = "") {
    this.picked = test;
    this.search.value = name;
    this.zoomed = this.current = this.tree.root;
    this.view.scrollTop = 0;
  }

  highlight() {
    const text = this.search.value.toLowerCase();
    /* Findings name a place as FILE:LINE. */
    const [, file, line] = /^(.+):(\d+)$/.exec(text) ?? [];
    const atLine = new Set(line ? this.tree.stacks.filter((stack) => stack[2] === Number(line)).map((stack) => stack[1]) : []);
    const holdsText = ({ name, source }, index) => name.toLowerCase().includes(text) || source.toLowerCase().includes(text) ||
      (atLine.has(index) && source.toLowerCase().endsWith(file));
    const frames = new Set(text ? this.tree.frames.filter(this.picked ?? holdsText) : []);
    this.groups.classed("found", ({ data }) => frames.has(data.box.frame));
    this.found.value = "";
    if (!text) return;
    const seconds = this.tree.secondsUnder(frames, this.seconds);
    const isShown = [];
    let shown = 0;
    for (const { index, caller, frame } of this.tree.boxes) {
      isShown[index] = isShown[caller?.index] || frames.has(frame);
      if (isShown[index] && !isShown[caller.index]) shown += this.totals[index];
    }
    const hint = shown < 0.99 * seconds ? " “All frames” shows more of it." : "";
    this.found.value = `“${this.search.value}”: ${seconds ? this.subject.matched(frames) : "not found here"}.${hint}`;
  }

  /* Brings the graph into view, with the focus on the widest box that was found. */
  reveal() {
    this.card.scrollIntoView({ block: "start" });
    const [widest] = this.groups.filter(".found").data().sort((a, b) => b.value - a.value);
    this.view.focus({ preventScroll: true });
    this.moveTo(widest?.data.box ?? this.tree.root);
  }
}
