/* Quantities and times as people write them. Two scripts of one page hold this file, so it declares only functions. */
/* exported formatQuantity, formatRange, formatTime, timeTicks */

function formatNumber(value) {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/* Gives the number and the unit's text. The unit suits `largest`, so that the values of a column share it. */
function splitQuantity(value, unit, largest) {
  const fixed = { percent: "%", watts: " W", celsius: " °C", cores: " cores" }[unit];
  if (fixed) return [formatNumber(Number(value.toFixed(2))), fixed];
  const names = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let power = 0;
  while (largest >= 1023.5 * 1024 ** power && power + 1 < names.length) power++;
  const rounded = Number((value / 1024 ** power).toFixed(3));
  const number = value > 0 && rounded === 0 ? "<0.001" : formatNumber(rounded);
  return [number, ` ${names[power]}${unit === "bytes_per_second" ? "/s" : ""}`];
}

function formatQuantity(value, unit, largest = value) {
  return splitQuantity(value, unit, largest).join("");
}

/* Gives a text such as "1 to 2 GiB", or an empty one if both ends read the same. */
function formatRange(low, high, unit, largest) {
  const [[from], [to, name]] = [low, high].map((value) => splitQuantity(value, unit, largest));
  return from === to ? "" : `${from} to ${to}${name}`;
}

/* Gives a text such as "1h 30m", to the nearest multiple of `precision`. */
function formatTime(seconds, precision) {
  let rest = Number((Math.round(seconds / precision) * precision).toFixed(1));
  const parts = [];
  for (const [length, letter] of [[86400, "d"], [3600, "h"], [60, "m"]]) {
    if (rest >= length) parts.push(Math.floor(rest / length) + letter);
    rest %= length;
  }
  if (rest > 0 || !parts.length) parts.push(`${Number(rest.toFixed(1))}s`);
  return parts.join(" ");
}

function timeTicks(start, end, pixels) {
  const least = (end - start) / Math.max(pixels / 85, 4);
  const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  const step = steps.find((seconds) => seconds >= least) ?? 86400 * Math.ceil(least / 86400);
  const ticks = [];
  for (let i = Math.ceil(start / step); i * step <= end; i++) ticks.push({ v: i * step, label: formatTime(i * step, step) });
  return ticks;
}
