/* The flame graph of a comparison, whose colours show what grew and what shrank from A to B. */
/* global ButtonChoice, FlameGraph, StateChoice, formatSampled, formatShare */

/* A box gets no colour for a change below these shares of the whole and of the box, or within the sampling's error. */
const STANDARD_ERRORS = 2;
const LEAST_SHARE_OF_ALL = 0.01;
const LEAST_SHARE_OF_BOX = 0.1;
const DIFFERENCE_KEYS = {
  "shrank-much": "fell by half or more",
  shrank: "shrank",
  same: "no clear change",
  grew: "grew",
  "grew-much": "doubled or more",
};
/* Each gives the width of a stack itself. Only the first shows both the code that is new and the code that is gone. */
const WIDTHS = {
  "A and B": { of: Math.max, words: "Widths are the larger of A and B, stack by stack" },
  A: { of: (a) => a, words: "Widths are A's, so new code is not shown" },
  B: { of: (_, b) => b, words: "Widths are B's, so code that is gone is not shown" },
};

function formatChange(a, b) {
  return a === b ? "no change" : `${b > a ? "+" : "−"}${formatSampled(Math.abs(b - a))}`;
}

function formatSides(a, b) {
  const share = !a ? "only in B" : !b ? "only in A" : `${formatShare(Math.abs(b - a) / a)} ${b > a ? "more" : "less"}`;
  return `A ${formatSampled(a)}, B ${formatSampled(b)}: ${formatChange(a, b)}${a === b ? "" : ` (${share})`}`;
}

class DifferenceFlame {
  /* `sampleSeconds` has the time that one sample stands for, in A and in B. */
  constructor(parent, data, sampleSeconds) {
    Object.assign(this, { data, sampleSeconds });
    const allSeconds = new Float64Array(data.stacks.length);
    for (const [stack, , a, b] of data.sides) allSeconds[stack] += a + b;
    const update = () => this.graph.update();
    this.states = new StateChoice(data.states, update);
    this.widths = new ButtonChoice("Widths", Object.keys(WIDTHS), "A and B", update);
    const controls = [...this.states.elements, this.widths.element];
    this.graph = new FlameGraph(parent, data, this, { controls, keys: DIFFERENCE_KEYS, allSeconds });
    update();
  }

  reset() {
    this.states.set();
    this.widths.set("A and B");
    this.graph.update();
  }

  measure(tree) {
    const isChosen = this.states.chosen();
    const [inA, inB] = (this.seconds = [0, 1].map(() => new Float64Array(tree.stacks.length)));
    for (const [stack, state, a, b] of this.data.sides) {
      if (!isChosen[state]) continue;
      inA[stack] += a;
      inB[stack] += b;
    }
    this.totals = this.seconds.map((seconds) => tree.totals(seconds));
    const width = WIDTHS[this.widths.value];
    this.graph.status.value = `${this.states.words()} of all threads. ${width.words}.`;
    return inA.map((a, stack) => width.of(a, inB[stack]));
  }

  sides(box) {
    return this.totals.map((totals) => totals[box.index]);
  }

  tone(box) {
    const [a, b] = this.sides(box);
    const all = Math.max(...this.sides(this.graph.tree.root));
    const share = Math.abs(b - a) / Math.max(a, b);
    const error = Math.sqrt(((a + b) / 2) * (this.sampleSeconds[0] + this.sampleSeconds[1]));
    if (!(Math.abs(b - a) >= Math.max(LEAST_SHARE_OF_ALL * all, STANDARD_ERRORS * error) && share >= LEAST_SHARE_OF_BOX)) return "same";
    return (b > a ? "grew" : "shrank") + (share >= 0.5 ? "-much" : "");
  }

  /* The change stands in the label too, so that nothing depends on colour alone. */
  label(box) {
    return this.tone(box) === "same" ? box.frame.name : `${box.frame.name} ${formatChange(...this.sides(box))}`;
  }

  figures(box) {
    return formatSides(...this.sides(box));
  }

  matched(frames) {
    return formatSides(...this.seconds.map((seconds) => this.graph.tree.secondsUnder(frames, seconds)));
  }
}

const differenceData = document.getElementById("flame-difference-data");
if (differenceData) {
  const { sampleA, sampleB } = differenceData.closest("section").dataset;
  new DifferenceFlame(differenceData.parentElement, JSON.parse(differenceData.textContent), [sampleA, sampleB].map(Number));
}
