// What is shown when a request fails.

import { Refusal } from "./api.js";
import { $, button, explained } from "./parts.js";
import { word } from "./words.js";

const NEEDS_TOKEN = "invalid_api_key";
const place = $("problem");
let isPassing = false; // The problem goes by itself, once the server can be reached again.

// Do something that the reader asked for, and say so if it fails.
export async function guarded(work) {
  clearProblem();
  try {
    await work();
  } catch (error) {
    report(error);
  }
}

// Do something that nobody asked for. No dialog opens, since it would take the keys that are typed.
export async function quietly(work) {
  try {
    await work();
    if (isPassing) clearProblem();
  } catch (error) {
    const isShown = place.firstChild && place.dataset.code === String(error.code);
    if (!isShown) show(error);
    isPassing = true;
  }
}

export function report(error) {
  show(error);
  isPassing = false;
  if (error.code === NEEDS_TOKEN) askForToken();
}

export function clearProblem() {
  place.replaceChildren();
}

export function explanationOf(error) {
  return error instanceof Refusal ? explained(error.code, error.message) : explained("offline");
}

function show(error) {
  place.dataset.code = error.code;
  if (error.code === NEEDS_TOKEN) place.replaceChildren(explained(NEEDS_TOKEN), button("enterToken", askForToken));
  else place.replaceChildren(explanationOf(error));
}

function askForToken() {
  $("token-advice").textContent = word(sessionStorage.getItem("token") ? "tokenWrong" : "tokenNeeded");
  $("login").showModal();
}
