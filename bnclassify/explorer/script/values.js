// Reads names and numbers as names.py and numbers.py in tabular/spelling/ do, with the patterns that Python
// hands over.

import { shortDigest } from "./digest.js";
import { network } from "./network.js";

const { spelling } = network;
export const whole = (pattern) => new RegExp(`^(?:${pattern})$`);
const PADDED = new RegExp(`^[${spelling.padding}]+|[${spelling.padding}]+$`, "g");
const NUMBER = whole(spelling.number);
const INFINITY = whole(spelling.infinity);
const AMBIGUOUS = whole(spelling.ambiguous);
const WRITTEN = whole(spelling.written);
const MARKS = Object.entries(spelling.marks).map(([mark, pattern]) => [mark, whole(pattern)]);
const ACCOUNTANTS_NEGATIVE = whole(spelling.accountantsNegative);
const AMOUNT = new RegExp(spelling.amount);

export const unpadded = (text) => text.replace(PADDED, "");
export const tidy = (text) => text.normalize("NFC").trim();

/** The text in lower case, without the stray dot that the Turkish İ leaves behind. */
export function lowerCase(text) {
  return text.toLowerCase().replaceAll("i\u0307", "i");
}

export function folded(text) {
  const letters = [...unpadded(text).normalize("NFKC")];
  return letters
    .map((letter) => spelling.foldings[letter] ?? letter.toLowerCase())
    .join("")
    .replaceAll("i\u0307", "i");
}

function withLeadingMinus(text) {
  const match = text.match(ACCOUNTANTS_NEGATIVE);
  return match ? `-${match[1] ?? match[2]}` : text;
}

/** A number in any local spelling, as a program would write it. */
export function plainSpelling(given) {
  let text = Array.from(unpadded(given), (letter) => spelling.asAscii[letter] ?? letter).join("");
  if (NUMBER.test(text)) return text;
  if (AMOUNT.test(text)) text = withLeadingMinus(text);
  const marks = MARKS.filter(([, pattern]) => pattern.test(text)).map(([mark]) => mark);
  if (!marks.length) return NUMBER.test(text) ? text : undefined;
  if (marks.length > 1 && text.includes(",")) return undefined;
  return text.replace(new RegExp(`[^-+\\deE${marks[0]}]`, "g"), "").replace(",", ".");
}

/** The one spelling of a number. A long identifier keeps the digits that a float would lose. */
function plainNumber(text) {
  const plain = plainSpelling(text);
  if (plain === undefined) return undefined;
  const digits = plain.match(/^([+-]?\d+)\.?0*$/)?.[1];
  return String(digits ? BigInt(digits) : Number(plain));
}

/** A number as a model file has it: 0.7, 2/9 or 70%. */
export function writtenNumber(text) {
  const [, above, isPercent, below] = text.trim().replaceAll("−", "-").match(WRITTEN) ?? [];
  const number = Number(above) / Number(below ?? (isPercent ? 100 : 1));
  return Number.isFinite(number) ? number : undefined;
}

export function anyNumber(given) {
  const text = withLeadingMinus(unpadded(given));
  const plain = plainSpelling(text);
  if (plain !== undefined) return Number(plain);
  if (text.includes("/")) return writtenNumber(text);
  if (INFINITY.test(text.toLowerCase())) return text.startsWith("-") ? -Infinity : Infinity;
  return undefined;
}

/** Whether a comma or a point explains the number equally well, as in 15,024. */
export function isAmbiguous(text) {
  return AMBIGUOUS.test(unpadded(text));
}

/** For such a number, its `sign`, and a plain spelling of each meaning: as `thousands`, and with `decimals`. */
export function ambiguousReadings(given) {
  const text = withLeadingMinus(unpadded(given));
  if (!AMBIGUOUS.test(text)) return undefined;
  const [sign] = text.match(/[.,]/);
  const decimals = text.replace(sign, ".").replace(/\.?0+$/, "");
  // A fourth decimal sets 8.125 apart from the thousands.
  return {
    sign,
    thousands: text.replace(sign, ""),
    decimals: decimals + (AMBIGUOUS.test(decimals) ? "0" : ""),
  };
}

/** The currency or per cent sign of a text that is otherwise a number. */
export function straySign(text) {
  const [sign] = text.match(/[A-Z]{0,3}\p{Sc}|%/u) ?? [];
  const rest = sign && text.replace(sign, "").replace(/\s/g, "");
  return rest && (anyNumber(rest) !== undefined || ambiguousReadings(rest)) ? sign : undefined;
}

/** The decimal mark of a number that only one mark explains. */
export function markShown(text) {
  const marks = MARKS.filter(([, pattern]) => pattern.test(unpadded(text)));
  return marks.length === 1 ? marks[0][0] : undefined;
}

export function meansMissing(text) {
  const number = plainNumber(text);
  const matches = (code) => code === text || (number !== undefined && plainNumber(code) === number);
  return !unpadded(text) || spelling.missing.some(matches);
}

export class Names {
  constructor(names, lookup) {
    this.exact = new Map(names.map((name, at) => [tidy(name), at]));
    this.folded = new Map(lookup.folded);
    this.values = new Map(lookup.values.map(([value, at]) => [plainNumber(value) ?? value, at]));
    this.salt = lookup.salt;
    this.digests = new Map(lookup.digests);
  }

  /** A rare name is in the page only as the digests of its spellings. */
  spelled(kind, spelling) {
    if (this[kind].has(spelling) || !this.digests.size) return this[kind].get(spelling);
    return this.digests.get(shortDigest(`${this.salt}${kind}:${spelling}`));
  }

  /** The position of the exact name, or else of the only one with the same letters, number or truth. */
  find(given) {
    const text = tidy(given);
    return (
      this.spelled("exact", text) ??
      this.spelled("folded", folded(text)) ??
      this.spelled("values", plainNumber(text) ?? folded(text))
    );
  }
}
