// The server's routes. Addresses are relative, since the app may be mounted under any path.

// An error that the server itself gave. Any other means that it could not be reached.
export class Refusal extends Error {
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

export async function send(path, method = "GET") {
  return parse((await (await request(path, { method })).text()) || "null");
}

// With a body this begins a run, and with none it joins one.
export async function* stream(path, body, signal) {
  const options = body && { method: "POST", body: JSON.stringify({ ...body, background: true }) };
  const response = await request(path, { ...options, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const frames = (unread + part.value).split("\n\n");
    unread = frames.pop();
    for (const frame of frames) if (frame.startsWith("data: ")) yield parse(frame.slice(6));
  }
}

async function request(path, options) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers });
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

// A long whole number would be rounded, and what is approved must be what was shown.
export function parse(text) {
  return JSON.parse(text, (key, value, { source } = {}) =>
    source && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value,
  );
}
