/* The controls and the words that both kinds of flame graph use. */
/* global element, formatTime */
/* exported ButtonChoice, StateChoice, checkbox, formatSampled, formatShare, pushButton */

/* A sampled time is not known to more than two or three digits. */
function formatSampled(seconds) {
  if (seconds < 60) return `${Number(seconds.toPrecision(seconds < 10 ? 2 : 3))} s`;
  return formatTime(seconds, seconds < 3600 ? 1 : seconds < 2 * 86400 ? 60 : 3600);
}

function formatShare(share) {
  return share > 0 && share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`;
}

function pushButton(text, act) {
  const button = element("button", "", text);
  button.addEventListener("click", act);
  return button;
}

function checkbox(text, onChange) {
  const input = element("input", "");
  input.type = "checkbox";
  input.addEventListener("change", onChange);
  return { input, label: element("label", "", input, text) };
}

/* A row of buttons, of which one is pressed. */
class ButtonChoice {
  constructor(name, values, first, onChange) {
    const choose = (value) => {
      this.set(value);
      onChange();
    };
    this.buttons = new Map(values.map((value) => [value, pushButton(value, () => choose(value))]));
    this.element = element("div", "flame-choice", ...this.buttons.values());
    this.element.setAttribute("role", "group");
    this.element.setAttribute("aria-label", name);
    this.set(first);
  }

  set(value) {
    this.value = value;
    for (const [each, button] of this.buttons) button.setAttribute("aria-pressed", each === value);
  }
}

/* Running time, waiting time or both, and idle waits only on request. */
class StateChoice {
  constructor(states, onChange) {
    this.states = states;
    this.choice = new ButtonChoice("Kind of time", ["Running", "Waiting", "Both"], "Both", onChange);
    this.idle = checkbox("Idle waits", () => {
      if (this.choice.value === "Running") this.choice.set("Both");
      onChange();
    });
    this.idle.label.title = "Waits that hold nothing up, as of a pool without work";
    this.elements = [this.choice.element, this.idle.label];
  }

  /* Without a state, it is as at first. */
  set(state) {
    this.choice.set(!state ? "Both" : state === "running" ? "Running" : "Waiting");
    this.idle.input.checked = state === "idle";
  }

  /* Says for each of the document's states whether it is chosen. */
  chosen() {
    const waiting = this.choice.value !== "Running";
    const chosen = { running: this.choice.value !== "Waiting", waiting, idle: waiting && this.idle.input.checked };
    return this.states.map((state) => chosen[state]);
  }

  words() {
    const names = this.states.filter((_, i) => this.chosen()[i]);
    const words = `${[names.slice(0, -1).join(", "), ...names.slice(-1)].filter(Boolean).join(" and ")} time`;
    return words[0].toUpperCase() + words.slice(1);
  }
}
