// The reviewer's desk. The server renders each pair; this shows them in turn and sends the decisions.
import { body, Outbox, post, Refused, SignedOut } from "./outbox.js";

const EMPTY_POLL = 15000;
const UNATTENDED = 10 * 60000;
const KEPT = 50; // decided pairs whose cards stay at hand for undo

const $ = (id) => document.getElementById(id);
const desk = $("desk");
const remarks = $("remarks");
const buttonFor = (action) => desk.querySelector(`[data-action="${action}"]`);
const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);

const cards = new Map(); // by pair
const done = desk.dataset.recent.split(" ").filter(Boolean).map((pair) => ({ pair: Number(pair) }));
const times = [];
let deck = []; // the pairs to come; the first is on the screen
let card = null;
let shownAt = 0;
let emptyPage = null;
let poll;

const outbox = new Outbox(desk.dataset.outbox, { send, receive, report });

function send(fields) {
  const have = deck.filter((pair) => cards.has(pair));
  const unsent = outbox.waiting.map((decision) => decision.pair);
  const want = cards.has(deck[0]) ? null : deck[0];
  const address = fields.action ? desk.dataset.vote : desk.dataset.deal;
  return post(address, { ...fields, want, have: [...have, ...unsent].join(" ") }).then((answer) => ({ ...answer, want }));
}

function receive(answer) {
  for (const [pair, html] of Object.entries(answer.cards)) {
    if (html && Number(pair) !== shownPair()) cards.set(Number(pair), parse(html));
  }
  // The server has not yet heard of what is in the outbox. And a pair is never taken off the screen.
  const pending = new Set(outbox.waiting.map((decision) => decision.pair));
  const gone = (pair) => pair === answer.want && !cards.has(pair);
  deck = deck.filter((pair, place) => !gone(pair) && (!place || pending.has(pair) || answer.hand.includes(pair)));
  deck.push(...answer.hand.filter((pair) => !deck.includes(pair) && !pending.has(pair)));
  emptyPage = answer.empty ?? null;
  $("done").value = answer.done;
  $("progress").textContent = answer.progress;
  if (answer.warning) Object.assign($("warning"), { textContent: answer.warning, hidden: false });
  show();
  if (deck.length && !card && !pending.size) outbox.ask();
}

function report(error) {
  const count = outbox.waiting.length;
  const { saved, unsaved } = $("saved").dataset;
  desk.dataset.unsaved = count;
  $("saved").textContent = count ? fill(unsaved, { count }) : saved;
  $("saved").classList.toggle("error", Boolean(count && error));
  $("signed-out").hidden = !(error instanceof SignedOut);
  $("offline").hidden = !error || error instanceof SignedOut || error instanceof Refused;
  if (error instanceof Refused) $("refused").hidden = false;
}

const parse = (html) => document.createRange().createContextualFragment(html).firstElementChild;
const shownPair = () => (card ? Number(card.dataset.pair) : null);
const candidates = () => [...card.querySelectorAll(".candidate")];
const compared = () => card.querySelector(".candidate:not([hidden])");

function show() {
  const next = cards.get(deck[0]) ?? null;
  const state = next ? "pair" : !deck.length && emptyPage ? "empty" : "loading";
  const focused = $("stage").contains(document.activeElement) || document.activeElement.matches("[data-action]");
  if (next !== card || state !== desk.dataset.state || (state === "empty" && !focused)) {
    const changed = next !== card || state !== desk.dataset.state;
    card = next;
    $("stage").replaceChildren(...(card ? [card] : state === "empty" ? [parse(emptyPage)] : []));
    if (card) begin();
    else if (changed) $("spoken").textContent = $("stage").querySelector("h2")?.textContent ?? "";
  }
  desk.dataset.state = state;
  for (const button of desk.querySelectorAll("[data-action]")) {
    button.setAttribute("aria-disabled", button.dataset.action === "undo" ? !done.length : !card);
  }
  if (document.activeElement === document.body) desk.focus({ preventScroll: true });
  clearTimeout(poll);
  // Only while the page is watched, so that an unattended desk holds no pairs and its session expires.
  if (state === "empty") poll = setTimeout(() => (watched() ? outbox.ask() : show()), EMPTY_POLL);
}

let touchedAt = Date.now();
for (const name of ["keydown", "pointermove"]) addEventListener(name, () => (touchedAt = Date.now()));

function watched() {
  return document.hasFocus() && Date.now() - touchedAt < UNATTENDED;
}

function begin() {
  shownAt = performance.now();
  scrollTo(0, 0);
  const tags = (card.dataset.tags ?? "").split(" ");
  for (const box of remarks.elements.tags) box.checked = tags.includes(box.value);
  $("note").value = card.dataset.note ?? "";
  compare(0);
}

function compare(place) {
  const all = candidates();
  if (!all[place]) return;
  all.forEach((candidate, at) => (candidate.hidden = at !== place));
  card.querySelectorAll("[data-candidate]").forEach((button, at) => button.setAttribute("aria-pressed", at === place));
  const said = [...all[place].querySelectorAll(".said")].map((part) => part.textContent.replace(/·|\s+/g, " ").trim());
  $("spoken").textContent = said.join(". ");
}

function decide(action) {
  if (!card) return;
  const pair = deck.shift();
  const seconds = (performance.now() - shownAt) / 1000;
  const given = new FormData(remarks);
  const [tags, note] = [given.getAll("tags"), given.get("note")];
  Object.assign(card.dataset, { tags: tags.join(" "), note });
  card.querySelector(".earlier")?.remove();
  done.push({ pair, skipped: action === "skip" });
  if (action !== "skip") times.push(seconds);
  const forgotten = done.at(-KEPT)?.pair;
  if (!deck.includes(forgotten)) cards.delete(forgotten);
  outbox.add({ pair, action, rival: compared().dataset.row, tags, note, seconds });
  acted(action);
}

function undo() {
  if (!done.length) return;
  const { pair, skipped } = done.pop();
  if (!skipped) times.pop();
  deck = [pair, ...deck.filter((other) => other !== pair)];
  outbox.add({ pair, action: skipped ? "resume" : "undo" });
  acted("undo");
}

function acted(action) {
  const name = buttonFor(action).firstElementChild.textContent;
  $("last").textContent = fill($("last").dataset.text, { action: name });
  const middle = times.toSorted((a, b) => a - b)[times.length >> 1];
  const seconds = middle?.toLocaleString(document.documentElement.lang, { maximumFractionDigits: 1 });
  $("pace").textContent = times.length ? fill($("pace").dataset.text, { count: times.length, seconds }) : "";
  $("warning").hidden = true;
  emptyPage = null;
  if (remarks.contains(document.activeElement)) desk.focus({ preventScroll: true });
  show();
}

async function reveal(names) {
  const [asked, pair] = [card, shownPair()];
  const fields = [...JSON.parse(asked.dataset.revealed ?? "[]"), ...names];
  try {
    const answer = await post(desk.dataset.reveal, { pair, fields });
    if (card !== asked) return;
    const place = candidates().indexOf(compared());
    card.replaceChildren(...parse(answer.card).children);
    card.dataset.revealed = JSON.stringify(fields);
    compare(place);
    show();
    report(outbox.error);
  } catch (error) {
    report(error);
  }
}

function revealDiffering() {
  const buttons = [...compared().querySelectorAll(".compared:not(.same, .missing) [data-reveal]")];
  if (buttons.length) reveal(buttons.map((button) => button.dataset.reveal));
}

const KEYS = {
  m: () => decide("match"),
  n: () => decide("non-match"),
  u: () => decide("unsure"),
  s: () => decide("skip"),
  z: undo,
  r: () => card && revealDiffering(),
  t: () => remarks.elements.tags[0].focus(),
  c: () => $("note").focus(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (remarks.contains(event.target) && (key === "enter" || key === "escape")) {
    event.preventDefault();
    return desk.focus({ preventScroll: true });
  }
  if (event.target === $("note") || event.ctrlKey || event.metaKey || event.altKey) return;
  // A held key repeats, and would decide pairs that nobody has read. That goes for Enter on a button too.
  if (event.repeat) return key === "enter" && event.preventDefault();
  const act = /^[1-9]$/.test(key) ? () => card && compare(key - 1) : KEYS[key];
  if (act && $("shortcuts").checked) {
    event.preventDefault();
    act();
  }
});

desk.addEventListener("click", (event) => {
  const data = event.target.closest("button")?.dataset;
  if (!data || event.detail > 1) return; // the second click of a double click would land on the next pair
  if (data.action === "undo") undo();
  else if (data.action) decide(data.action);
  else if (data.candidate) compare(Number(data.candidate));
  else if (data.reveal) reveal([data.reveal]);
  else if ("unskip" in data) outbox.ask({ unskip: "on" });
});

$("shortcuts").checked = localStorage.pareiaShortcuts !== "off";
$("shortcuts").addEventListener("change", ({ target }) => (localStorage.pareiaShortcuts = target.checked ? "on" : "off"));

addEventListener("beforeunload", (event) => {
  if (outbox.waiting.length && !(outbox.error instanceof SignedOut)) event.preventDefault();
});
addEventListener("pagehide", () => outbox.waiting.length || navigator.sendBeacon(desk.dataset.release, body({})));

const correcting = Number(new URLSearchParams(location.search).get("pair"));
if (Number.isSafeInteger(correcting) && correcting > 0) deck.push(correcting);
history.replaceState(null, "", location.pathname);
// Decisions left over from before a reload are the newest, and the server has not listed them.
for (const { pair, action } of outbox.waiting) {
  const listed = done.findIndex((entry) => entry.pair === pair);
  if (listed >= 0) done.splice(listed, 1);
  if (action !== "undo" && action !== "resume") done.push({ pair, skipped: action === "skip" });
}
report(null);
show();
outbox.ask();
