// The choice of model, which the browser keeps.

import { send } from "./api.js";
import { $ } from "./parts.js";

const picker = $("model");

export const chosenModel = () => picker.value;

export async function showModels() {
  const names = (await send("v1/models")).data.map((model) => model.id);
  const shown = [...picker.options].map((option) => option.value);
  if (String(names) === String(shown)) return; // The picker may be open.
  const chosen = localStorage.getItem("model");
  picker.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

picker.onchange = () => localStorage.setItem("model", picker.value);
