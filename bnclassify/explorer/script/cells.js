// Pasted text as rows of cells, and each cell as the value that `predict` would take from it.

import { sum } from "./factors.js";
import { afterGaps, nearestState, readCell } from "./findings.js";
import { numberIn } from "./units.js";
import { ambiguousReadings, isAmbiguous, markShown, straySign, tidy } from "./values.js";

// How badly a cell fits a column. Two odd cells weigh as much as one that cannot be the column's.
const ODD = 1;
export const WRONG = 2;
const PREVAILING = 0.9; // the share of the numbers that settles a decimal mark, as in tabular/decimal_marks.py

/** Rows of cells, with quotes as in RFC 4180. Blank lines are no rows. */
export function rowsIn(text, separator) {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\n]*))([${separator}\\n]|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows.filter((cells) => cells.some((cell) => cell.trim()));
}

const holdsNumbers = (node) => Boolean(node?.notation || node?.amounts);

/** How badly a number fits what the node had in training. */
function numberMisfit({ training, isWhole }, number) {
  const isBeyond = (bounds) => bounds && (number < bounds[0] || number > bounds[1]);
  if (isBeyond(training.credible) || (isWhole && number % 1)) return WRONG;
  return isBeyond(training.usual) ? ODD : 0;
}

/** A text as the node's: its `value`, or that it `isRefused`, and its `misfit`. */
function judged(node, text) {
  if (node.takesMessages) return { value: text, misfit: 0 };
  const finding = readCell(node, text);
  const value = finding ? text : nearestState(node, text);
  // A number with a currency that the node lacks is still a number, and so no sign of a wrong column.
  if (value === undefined)
    return { isRefused: true, misfit: node.takesNumbers && straySign(text) ? 0 : WRONG };
  const isSpecial = node.edges && finding.state > node.edges.length;
  const number = holdsNumbers(node) && !isSpecial ? numberIn(node, text) : undefined;
  const misfit = number === undefined ? 0 : numberMisfit(node, number);
  return { value, misfit: finding ? misfit : Math.max(misfit, ODD) };
}

/** What a cell such as 8,100 would be with each decimal mark. Nothing, if the mark makes no difference to the node. */
function spellingsByMark(node, cell) {
  const readings = node && !node.takesMessages && !node.positions.has(tidy(cell)) && ambiguousReadings(cell);
  if (!readings) return undefined;
  const { sign, thousands, decimals } = readings;
  return { ".": thousands, ",": thousands, [sign]: decimals };
}

export class Row {
  /** `writesPoints` if commas part the cells, or there is only one. `predict` then takes `1.234` for a decimal. */
  constructor(cells, writesPoints) {
    this.cells = cells;
    this.writesPoints = writesPoints;
    this.settleMark([]);
  }

  /** Settles the decimal mark, given each cell's node. Where no cell shows it `predict` would look down the columns,
   * and the page has what those held in training. */
  settleMark(layout) {
    // Outside a number's field, a comma may part the items of a list.
    const shown = this.cells
      .map(markShown)
      .filter((mark, at) => mark === "." || (mark && holdsNumbers(layout[at])));
    const prevails = (mark) => shown.filter((other) => other === mark).length >= PREVAILING * shown.length;
    const misfitWith = (mark) =>
      sum(
        layout.map((node, at) => {
          const spellings = spellingsByMark(node, this.cells[at]);
          return spellings ? judged(node, spellings[mark]).misfit : 0;
        }),
      );
    const leadOfPoint = misfitWith(",") - misfitWith(".");
    const fitting = Math.abs(leadOfPoint) < WRONG ? undefined : leadOfPoint > 0 ? "." : ",";
    this.mark = shown.find(prevails) ?? fitting;
    this.readings = this.cells.map(() => new Map()); // by node, since many layouts ask for the same
  }

  /** A cell as the node's: its `value`, unless it is a gap or `isRefused`, and its `misfit`. */
  read(node, at) {
    const known = this.readings[at];
    if (!known.has(node)) known.set(node, this.reading(node, this.cells[at]));
    return known.get(node);
  }

  reading(node, cell) {
    const value = afterGaps(node, cell);
    if (value !== cell) return { value, misfit: node.training.hadGaps ? 0 : ODD };
    const spellings = spellingsByMark(node, cell);
    if (!spellings) return judged(node, cell);
    const text = spellings[this.mark ?? (this.writesPoints && cell.includes(".") ? "." : undefined)];
    // The page must not give another score than `predict`, which has a point among commas, and applies no mark of the
    // file's to an accountant's negative.
    const isAsInPredict = isAmbiguous(cell)
      ? !(this.writesPoints && this.mark === ",")
      : text && numberIn(node, cell) === numberIn(node, text);
    if (text && isAsInPredict) return judged(node, text);
    return {
      isRefused: true,
      misfit: Math.min(...Object.values(spellings).map((text) => judged(node, text).misfit)),
    };
  }
}
