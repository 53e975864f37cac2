// Decisions wait here until the server has them. They go one at a time and in order, and outlive a reload.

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
    this.waiting = JSON.parse(sessionStorage.getItem(key) ?? "[]");
    this.error = null;
  }

  add(decision) {
    this.waiting.push({ ...decision, token: token() });
    this.#changed();
    this.#pump();
  }

  // A request that decides nothing, sent after the decisions so that its answer is up to date.
  ask(fields = {}) {
    this.#asked = fields;
    this.#pump();
  }

  #changed() {
    sessionStorage.setItem(this.key, JSON.stringify(this.waiting));
    this.report(this.error);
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
      if (finished && next === this.waiting[0]) this.waiting.shift();
      if (finished && next === this.#asked) this.#asked = null;
      if (answer) this.receive(answer);
      this.#changed();
      if (!finished) await new Promise((resume) => setTimeout(resume, pause));
      pause = finished ? 250 : Math.min(2 * pause, LONGEST_PAUSE);
    }
    this.#busy = false;
  }
}
