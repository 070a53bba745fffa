// Splits a message as network/words.py does.

import { network } from "./network.js";

const LETTER_RUN = /[\p{L}\p{N}_](?:[\p{L}\p{N}_]|(?=\p{M})[\u{300}-\u{1efff}])*/gu;
const SCRIPT_RUN = new RegExp(`([${network.unspaced}]+)|([^${network.unspaced}]+)`, "gu");

function splitWords(message) {
  const words = [];
  for (const [run] of message.toLowerCase().normalize("NFC").matchAll(LETTER_RUN)) {
    for (const [, unspaced = "", spaced = ""] of run.matchAll(SCRIPT_RUN)) {
      const characters = [...unspaced];
      words.push(...characters, ...characters.slice(1).map((next, at) => characters[at] + next));
      if ([...spaced].length > 1) words.push(spaced);
    }
  }
  return words;
}

const SPLITTERS = {
  words: splitWords,
  spaces: (message) => message.normalize("NFC").match(/\P{White_Space}+/gu) ?? [],
};

/** How often each word that the node knows occurs in the message. */
export function knownWords(node, message) {
  const counts = new Map();
  for (const word of SPLITTERS[node.split](message)) {
    const state = node.positions.has(word) ? word : node.lowered?.get(word);
    if (state !== undefined) counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  return counts;
}
