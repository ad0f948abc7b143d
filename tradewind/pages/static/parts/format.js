// Numbers and dates as people read them. The market's days are UTC days.

const NONE = "–";
const orNone =
  (show) =>
  (value, ...more) =>
    value == null ? NONE : show(value, ...more);
const digits = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });
const dated = (options) =>
  orNone((time) => new Date(time).toLocaleString("en-GB", { timeZone: "UTC", ...options }));

export const decimal = orNone((value, places = 2) =>
  value.toLocaleString("en-US", { ...digits(places), signDisplay: "negative" }).replace("-", "−"),
);
export const count = (value) => decimal(value, 0);
export const percent = orNone((value, places = 0) => `${decimal(100 * value, places)}%`);
export const signed = orNone((value, show = decimal) => (value > 0 ? "+" : "") + show(value));
export const day = dated({ day: "numeric", month: "short", year: "numeric" });
export const shortDay = dated({ day: "numeric", month: "short" });
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const sentenceCase = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");
