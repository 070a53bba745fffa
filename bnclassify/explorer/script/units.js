// Reads amounts and times as tabular/spelling/units.py does, with the patterns that Python hands over.

import { sum } from "./factors.js";
import { network } from "./network.js";
import { anyNumber, isAmbiguous, plainSpelling, unpadded, whole } from "./values.js";

const { units } = network.spelling;
const CLOCK = whole(units.clock);
const SHORT_CLOCK = whole(units.shortClock);
const PARTS = whole(units.parts);
const SECONDS = [86400, 3600, 60, 1];

/** A time or a duration, in a unit of so many seconds. */
function timeIn(text, unit) {
  const clock = text.match(CLOCK);
  if (clock) {
    const [, days = 0, sign, hours, minutes, seconds = 0, half] = clock;
    const hour = half ? (Number(hours) % 12) + (half === "p" ? 12 : 0) : Number(hours);
    const time = hour * 3600 + Number(minutes) * 60 + Number(seconds);
    return (Number(days) * 86400 + (sign === "-" ? -time : time)) / (SHORT_CLOCK.test(text) ? 3600 : unit);
  }
  const [, minus, ...amounts] = text.match(PARTS) ?? [];
  if (!amounts.some(Boolean)) return undefined;
  const time = sum(amounts.map((amount, at) => Number(amount ?? 0) * SECONDS[at]));
  return (minus ? -time : time) / unit;
}

/** The number in a text that has the node's unit or a multiplier, or is a time. */
export function amountIn({ notation }, given) {
  let text = Array.from(unpadded(given), (letter) => units.narrowed[letter] ?? letter).join("");
  if (text.length > units.longest || !(notation.mark || text.at(-1) in units.multipliers)) return undefined;
  if (!whole(notation.pattern).test(text)) {
    return notation.seconds ? timeIn(text.toLowerCase(), notation.seconds) : undefined;
  }
  for (const form of notation.spellings) text = text.replaceAll(form, "");
  const digits = text.replace(/^[-+() kKM]+|[-+() kKM]+$/g, "");
  const byMark = notation.mark && isAmbiguous(digits);
  const plain = byMark
    ? digits.replace(/[.,]/, (mark) => (mark === notation.mark ? "." : ""))
    : plainSpelling(digits);
  const power = units.multipliers[text.replace(/[-) ]+$/, "").at(-1)] ?? 0;
  return plain === undefined ? undefined : Number(`${/[-(]/.test(text) ? "-" : ""}${plain}e${power}`);
}

export function numberIn(node, text) {
  return anyNumber(text) ?? (node.notation ? amountIn(node, text) : undefined);
}
