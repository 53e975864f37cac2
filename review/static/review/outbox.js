// Decisions wait here until the server has them. They go one at a time and in order, and outlive the tab.

const LONGEST_PAUSE = 5000;
const PATIENCE = 20000;

export class Refused extends Error {}
export class SignedOut extends Error {}

export function body(fields) {
  const data = new URLSearchParams(new FormData(document.getElementById("identity")));
  for (const [name, value] of Object.entries(fields)) {
    for (const item of [value ?? []].flat()) data.append(name, item);
  }
  return data;
}

export async function post(address, fields) {
  const signal = AbortSignal.timeout(PATIENCE);
  const response = await fetch(address, { method: "POST", body: body(fields), redirect: "manual", signal });
  if (response.type === "opaqueredirect" || response.status === 403) throw new SignedOut();
  if (response.status === 400 || response.status === 404) throw new Refused();
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function token() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Outbox {
  #busy = false;
  #asked = null;

  // `send(fields)` makes one request, `receive(answer)` takes its answer once the decision has left the
  // outbox, and `report(error)` is told of every change, with null while all is well.
  constructor(key, { send, receive, report }) {
    Object.assign(this, { key, send, receive, report });
    // One item a decision, so that two tabs cannot overwrite each other's. Both may send one; it counts once.
    const kept = Object.keys(localStorage).filter((name) => name.startsWith(`${key}:`));
    this.waiting = kept.map((name) => JSON.parse(localStorage.getItem(name))).sort((a, b) => a.made - b.made);
    this.error = null;
  }

  // Returns the token by which the server knows the decision.
  add(fields) {
    const made = Math.max(Date.now(), (this.waiting.at(-1)?.made ?? 0) + 1);
    const decision = { ...fields, token: token(), made };
    this.waiting.push(decision);
    localStorage.setItem(`${this.key}:${decision.token}`, JSON.stringify(decision));
    this.report(this.error);
    this.#pump();
    return decision.token;
  }

  // A request that decides nothing, sent after the decisions so that its answer is up to date.
  ask(fields = {}) {
    this.#asked = fields;
    this.#pump();
  }

  async #pump() {
    if (this.#busy) return;
    this.#busy = true;
    let pause = 250;
    while (this.waiting.length || this.#asked) {
      const next = this.waiting[0] ?? this.#asked;
      let answer;
      try {
        answer = await this.send(next);
        this.error = null;
      } catch (error) {
        this.error = error;
      }
      const finished = answer || this.error instanceof Refused;
      if (finished && next === this.waiting[0]) localStorage.removeItem(`${this.key}:${this.waiting.shift().token}`);
      if (finished && next === this.#asked) this.#asked = null;
      if (answer) this.receive(answer);
      this.report(this.error);
      if (!finished) await new Promise((resume) => setTimeout(resume, pause));
      pause = finished ? 250 : Math.min(2 * pause, LONGEST_PAUSE);
    }
    this.#busy = false;
  }
}
