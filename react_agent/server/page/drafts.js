// What has been typed in a chat and not yet taken by the server. It lasts as long as the tab.

const byAddress = new Map();

export function draftsOf(address) {
  if (!byAddress.has(address)) byAddress.set(address, new Drafts(`drafts${address}`));
  return byAddress.get(address);
}

class Drafts {
  #storageKey;
  #values;

  constructor(storageKey) {
    this.#storageKey = storageKey;
    this.#values = JSON.parse(sessionStorage.getItem(storageKey) ?? "{}");
  }

  get(name) {
    return this.#values[name];
  }

  set(name, value) {
    this.#values[name] = value;
    this.#save();
  }

  remove(name) {
    if (this.get(name) !== undefined) this.set(name, undefined);
  }

  clear() {
    this.#values = {};
    this.#save();
  }

  #save() {
    sessionStorage.removeItem(this.#storageKey);
    const text = JSON.stringify(this.#values);
    try {
      if (text !== "{}") sessionStorage.setItem(this.#storageKey, text);
    } catch {
      // The browser's storage is full, so these last only until the page is reloaded.
    }
  }
}
