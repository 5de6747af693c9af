// The server's routes. Addresses are relative, since the app may be mounted under any path.

const LONGEST_WAIT_MS = 60_000;

// An error that the server itself gave. Any other means that it could not be reached.
export class Refusal extends Error {
  constructor(status, { message, code }) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export async function send(path, method = "GET") {
  const response = await request(path, { method, signal: AbortSignal.timeout(LONGEST_WAIT_MS) });
  return parse((await response.text()) || "null");
}

// A plain link could not carry the token.
export async function fetchFile(path) {
  return (await request(path, {})).blob();
}

// The events of a run. With a body this begins or resumes the run, and with none it joins it.
export async function* stream(path, { body, headers, signal }) {
  const posting = body && { method: "POST", body: JSON.stringify({ ...body, background: true }) };
  const response = await request(path, { ...posting, headers, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const frames = (unread + part.value).split("\n\n");
    unread = frames.pop();
    for (const frame of frames) if (frame.startsWith("data: ")) yield parse(frame.slice(6));
  }
  throw new Error("The stream broke off."); // A reader stops by itself at the last event.
}

async function request(path, options) {
  const headers = { "Content-Type": "application/json", ...options.headers };
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path, { ...options, headers });
  if (!response.ok) throw new Refusal(response.status, (await response.json()).error);
  return response;
}

// A long whole number would be rounded, and what is approved must be what was shown.
export function parse(text) {
  return JSON.parse(text, (key, value, { source } = {}) =>
    source && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value,
  );
}
