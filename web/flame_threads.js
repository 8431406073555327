/* The choice of whose time a flame graph shows: everyone's, a rank's, a program's, a pool's or a thread's. */
/* global element, formatSampled */
/* exported ThreadChoice */

function isMainThread({ pid, tid }) {
  return tid !== null && tid === pid;
}

/* A pool numbers its threads, as in "worker-3". */
function poolOf(thread) {
  const program = thread.program ?? "several programs";
  if (isMainThread(thread)) return `main threads of ${program}`;
  const stem = thread.name?.replace(/[-_ :#/]*\d+$/, "");
  return stem && thread.name !== program ? `${stem} threads of ${program}` : `other threads of ${program}`;
}

function nameOf(thread, hasRanks, hasHosts) {
  const { program, name, host, rank, pid, tid, count } = thread;
  const which = count > 1 ? `${count} threads` : isMainThread(thread) ? "main thread" : `thread ${tid}`;
  return [
    [program, name !== program && name].filter(Boolean).join(": "),
    pid === null ? which : `${which} of pid ${pid}`,
    hasRanks && rank !== null && `rank ${rank}`,
    hasHosts && host,
  ].filter(Boolean).join(", ");
}

class ThreadChoice {
  /* `seconds` has each thread's time without its idle waits, by which the lists are ordered. */
  constructor(threads, seconds, onChange) {
    Object.assign(this, { threads, seconds, groups: new Map() });
    this.element = element("select", "");
    this.element.setAttribute("aria-label", "Threads");
    this.element.addEventListener("change", onChange);
    this.element.append(this.option("All threads", { name: "all threads", members: threads.map((_, i) => i) }));
    const hasSeveral = (key) => new Set(threads.map((thread) => thread[key])).size > 1;
    const [hasRanks, hasHosts] = ["rank", "host"].map(hasSeveral);
    const heaviestFirst = (a, b) => b.seconds - a.seconds;
    this.addList("Ranks", ({ rank }) => rank !== null && `rank ${rank}`, (a, b) => a.first.rank - b.first.rank);
    this.addList("Programs", ({ program }) => program, heaviestFirst);
    this.addList("Pools", poolOf, heaviestFirst, 2);
    this.addList("Threads", (thread) => nameOf(thread, hasRanks, hasHosts), heaviestFirst);
    this.ofFinding = this.option("The finding's threads", null);
    this.element.hidden = this.element.length === 1;
  }

  option(text, group) {
    const option = element("option", "", text);
    this.groups.set(option, group);
    return option;
  }

  /* Threads that `nameFor` gives the same name are one entry. An entry that would hold all threads is left out. */
  addList(title, nameFor, order, fewest = 1) {
    const groups = new Map();
    this.threads.forEach((thread, i) => {
      const name = nameFor(thread);
      if (!name) return;
      if (!groups.has(name)) groups.set(name, { name, first: thread, members: [], seconds: 0 });
      groups.get(name).members.push(i);
      groups.get(name).seconds += this.seconds[i];
    });
    const kept = [...groups.values()].filter(({ members }) => members.length >= fewest && members.length < this.threads.length);
    const list = element("optgroup", "");
    list.label = title;
    for (const group of kept.sort(order)) {
      group.mayLack = title === "Ranks" && this.threads.some(({ rank }) => rank === null);
      list.append(this.option(`${group.name} (${group.seconds ? formatSampled(group.seconds) : "idle"})`, group));
    }
    if (kept.length) this.element.append(list);
  }

  /* Chooses exactly these threads, under the name of an entry that has them if there is one. */
  set(members) {
    const wanted = new Set(members);
    const fits = (option) => {
      const group = this.groups.get(option);
      return group.members.length === wanted.size && group.members.every((thread) => wanted.has(thread));
    };
    this.ofFinding.remove();
    this.groups.set(this.ofFinding, { name: "the finding's threads", members });
    const option = [...this.element.options].find(fits) ?? this.ofFinding;
    if (option === this.ofFinding) this.element.options[0].after(option);
    option.selected = true;
  }

  reset() {
    this.ofFinding.remove();
    this.element.selectedIndex = 0;
  }

  chosen() {
    return this.groups.get(this.element.selectedOptions[0]);
  }
}
