// Figures in words.

export const NONE = "–";

export function number(value, digits = 3) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-3 && size < 1e6);
  return isPlain ? String(Number(value.toPrecision(digits))).replace("-", "−") : scientific(value, digits);
}

export function scientific(value, digits) {
  return value === 0 ? "0" : value.toExponential(digits - 1).replace(/e\+0$|\+/, "").replaceAll("-", "−");
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  const units = [["days", 86400], ["h", 3600], ["min", 60], ["s", 1], ["ms", 1e-3]];
  const [unit, length] = units.find(([, length]) => seconds >= (length > 1 ? 2 : 1) * length) ?? ["µs", 1e-6];
  return `${number(seconds / length)}\u00a0${unit}`;
}

export function factor(value) {
  return value == null ? NONE : `${number(value)}×`;
}

export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function moment(text) {
  const date = new Date(text);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

export function nameOf(job) {
  return job.name || `Job ${job.id.slice(-8)}`;
}
