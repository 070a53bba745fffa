// Splits a message as tabular/spelling/words.py does.

import { shortDigest } from "./digest.js";
import { network, nodes } from "./network.js";
import { lowerCase } from "./values.js";

const LETTER_RUN = /[\p{L}\p{N}_](?:[\p{L}\p{N}_]|(?=\p{M})[\u{300}-\u{1efff}])*/gu;
const SCRIPT_RUN = new RegExp(`([${network.unspaced}]+)|([^${network.unspaced}]+)`, "gu");
const PICTOGRAPH = new RegExp(network.pictograph, "gu");

// The rare words follow the others, and the page has only their digests.
for (const node of nodes.filter((node) => node.digests)) {
  node.rare = new Map(node.digests.map((digest, at) => [digest, node.states.length + at]));
  node.states = node.states.concat(node.digests.map(() => "(a rare word)"));
}

function splitWords(message) {
  const [words, others] = [[], []];
  for (const [run] of lowerCase(message).normalize("NFC").matchAll(LETTER_RUN)) {
    for (const [, unspaced = "", spaced = ""] of run.matchAll(SCRIPT_RUN)) {
      const characters = [...unspaced];
      words.push(...characters);
      others.push(characters.slice(1).map((next, at) => characters[at] + next));
      if ([...spaced].length > 1) words.push(spaced);
    }
  }
  return [words, ...others, ...Array.from(message.matchAll(PICTOGRAPH), ([sign]) => [sign])];
}

const SPLITTERS = {
  words: splitWords,
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Python splits at these four separators too.
  spaces: (message) => [message.normalize("NFC").match(/[^\p{White_Space}\x1c-\x1f]+/gu) ?? []],
};

/** In each cut: the words without the stop words, then each run of 2 to `ngrams` of them. */
function tokens({ split, ngrams, stopWords }, message) {
  return SPLITTERS[split](message).flatMap((cut) => {
    const words = cut.filter((word) => !stopWords.includes(word));
    const runs = [...words];
    for (let length = 2; length <= Math.min(ngrams, words.length); length++) {
      for (let at = 0; at + length <= words.length; at++) runs.push(words.slice(at, at + length).join(" "));
    }
    return runs;
  });
}

/** A rare word gets its name back once it has been typed. */
function positionOf(node, word) {
  if (node.positions.has(word) || !node.rare.size) return node.positions.get(word);
  const column = node.rare.get(shortDigest(node.salt + word));
  if (column !== undefined) node.states[column] = word;
  return column;
}

/** How often each word that the node knows occurs in the message, by its position among the states. */
export function knownWords(node, message) {
  const counts = new Map();
  for (const word of tokens(node, message)) {
    const column = positionOf(node, word);
    if (column !== undefined) counts.set(column, (counts.get(column) ?? 0) + 1);
  }
  return counts;
}
