// Talks to the server. The browser keeps a session that expires, and never the key.

import { h } from "./parts/dom.js";

const SESSION = "tradewind-session";

export const isSignedIn = () => parseInt(localStorage.getItem(SESSION)) * 1000 > Date.now();

export async function signIn(secret) {
  const { token } = await send("POST", "sessions", { secret });
  localStorage.setItem(SESSION, token);
}

export function signOut() {
  localStorage.removeItem(SESSION);
  location.reload();
}

export const get = (path, params) => send("GET", path, params);
export const post = (path, body) => send("POST", path, body);
export const remove = (path, params) => send("DELETE", path, params);

export async function download(path, params) {
  const reply = await request("GET", path, params);
  const name = reply.headers.get("Content-Disposition").split('"')[1];
  const href = URL.createObjectURL(await reply.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const send = async (...what) => (await request(...what)).json();

async function request(method, path, params = {}) {
  const inBody = method === "POST";
  const given = Object.entries(params).filter(([, value]) => value != null);
  const reply = await fetch(`v1/${path}${inBody ? "" : `?${new URLSearchParams(given)}`}`, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem(SESSION)}` },
    body: inBody ? JSON.stringify(params) : null,
  }).catch(() => Promise.reject(new Error("The server does not answer.")));
  if (reply.ok) return reply;
  if (reply.status === 401 && path !== "sessions") signOut();
  const { error } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The server answered ${reply.status}.`), {
    status: reply.status,
  });
}
