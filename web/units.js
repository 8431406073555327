/* Quantities and times as people write them. */
/* exported formatQuantity, formatTime, timeTicks */

function formatNumber(value) {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1023.5 && unit + 1 < units.length; unit++) bytes /= 1024;
  return `${formatNumber(bytes)} ${units[unit]}`;
}

function formatQuantity(value, unit) {
  if (unit === "bytes") return formatBytes(value);
  if (unit === "bytes_per_second") return `${formatBytes(value)}/s`;
  return formatNumber(Number(value.toFixed(2))) + { percent: "%", watts: " W", celsius: " °C", cores: " cores" }[unit];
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
