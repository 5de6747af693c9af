// What is shown when a request fails.

import { Refusal } from "./api.js";
import { $, explained } from "./parts.js";
import { word } from "./words.js";

export async function guarded(work) {
  $("problem").replaceChildren();
  try {
    await work();
  } catch (error) {
    report(error);
  }
}

export function report(error) {
  if (error.code === "invalid_api_key") {
    $("token-advice").textContent = word(sessionStorage.getItem("token") ? "tokenWrong" : "tokenNeeded");
    $("login").showModal();
  } else {
    $("problem").replaceChildren(error instanceof Refusal ? explained(error.code, error.message) : explained("offline"));
  }
}
