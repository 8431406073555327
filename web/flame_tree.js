/* The stacks of a profile as a tree of boxes. src/report/flame/flame.h describes the data. */
/* exported FlameTree */

class FlameTree {
  /* With `isShort`, the library frames that lead to the user's code are left out, but for one that such code called. */
  constructor(data, isShort) {
    this.stacks = data.stacks;
    this.frames = data.frames.map(([name, source, kind]) => ({ name, source, kind }));
    this.boxes = [];
    this.root = this.addBox(null, { name: "all", source: "", kind: "program" });
    this.boxOfStack = [];
    const callersOfOwn = [];
    data.stacks.forEach(([caller, frameIndex], stack) => {
      const frame = this.frames[frameIndex];
      const above = (isShort && frame.kind === "own" ? callersOfOwn : this.boxOfStack)[caller] ?? this.root;
      const box = above.callees.get(frame) ?? this.addBox(above, frame);
      const isKept = frame.kind !== "library" || above.frame.kind === "own";
      this.boxOfStack[stack] = box;
      callersOfOwn[stack] = isKept ? box : callersOfOwn[caller];
    });
  }

  addBox(caller, frame) {
    const box = { index: this.boxes.length, caller, frame, depth: caller ? caller.depth + 1 : 0, callees: new Map() };
    caller?.callees.set(frame, box);
    this.boxes.push(box);
    return box;
  }

  /* `seconds` has the time in each stack itself. This gives the time in each box, with its callees. */
  totals(seconds) {
    const totals = new Float64Array(this.boxes.length);
    seconds.forEach((time, stack) => (totals[this.boxOfStack[stack].index] += time));
    for (let i = totals.length - 1; i > 0; i--) totals[this.boxes[i].caller.index] += totals[i];
    return totals;
  }

  /* Gives each box the line of the heaviest stack that ends in it. */
  lines(seconds) {
    const totals = Float64Array.from(seconds);
    const most = new Float64Array(this.boxes.length);
    const lines = new Uint32Array(this.boxes.length);
    for (let stack = totals.length - 1; stack >= 0; stack--) {
      const [caller, , line] = this.stacks[stack];
      const { index } = this.boxOfStack[stack];
      if (caller >= 0) totals[caller] += totals[stack];
      if (totals[stack] > most[index]) [most[index], lines[index]] = [totals[stack], line];
    }
    return lines;
  }

  /* Gives the time under any of these frames. A stack counts once, however often it holds one. */
  secondsUnder(frames, seconds) {
    const isUnder = [];
    let sum = 0;
    this.stacks.forEach(([caller, frame], stack) => {
      isUnder[stack] = isUnder[caller] || frames.has(this.frames[frame]);
      if (isUnder[stack]) sum += seconds[stack];
    });
    return sum;
  }

  /* Gives the boxes with at least `least` seconds, as d3-flame-graph takes them. */
  nested(totals, least, isKept, labelOf) {
    const nodes = [];
    for (const box of this.boxes) {
      const above = box.caller && nodes[box.caller.index];
      const value = totals[box.index];
      if (box.caller && !(above && value >= least && isKept(box))) continue;
      nodes[box.index] = { name: labelOf(box), value, box, children: [] };
      above?.children.push(nodes[box.index]);
    }
    return nodes[0];
  }
}
