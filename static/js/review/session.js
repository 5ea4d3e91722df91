// A reviewer's sitting. The screen moves on at once, and `sync` brings the server along.

import * as screen from "./screen.js";
import { Refused, RoleChanged, ShutOut, fetchPair, fetchProgress, fetchVoteCount, outbox } from "./server.js";

const POLL = 2000;
const HEARTBEAT = 15_000;
const GONE = "The pair that had just come up no longer needs your vote.";

// What an earlier page left unsent.
const fromEarlier = new Set(outbox.entries);

let current = null;
let ahead = null;
let last = null; // what undo takes back: { pair, voted }
let undoing = null; // the undo that the status line waits for
let confirmed = false; // whether the server agrees on `current`
let draft = null; // a vote that an expired sign-in stopped, waiting to be confirmed
let offline = false;
let shutOut = false;
let syncing = false;
let retry;

function show(pair) {
  current = pair;
  if (pair) screen.showPair(pair);
  else screen.setStep("loading");
}

function moveOn() {
  show(ahead);
  ahead = null;
  confirmed = false;
}

function finish(action, body, status) {
  if (draft) outbox.remove(draft);
  draft = undoing = null;
  if (!offline) screen.warn("");
  outbox.add(current.lease, action, body);
  last = { pair: Object.assign(current, screen.reasons()), voted: action === "vote" };
  screen.allowUndo(true);
  screen.say(status);
}

export function vote(choice) {
  finish("vote", { choice, ...screen.reasons() }, `Voted ${screen.inWords(choice)}.`);
  screen.countVote(1);
  screen.markGuidelinesRead();
  if (current.asksGuess) screen.setStep("guess");
  else moveOn();
  sync();
}

export function skip() {
  finish("skip", { note: screen.reasons().note }, "Skipped.");
  moveOn();
  sync();
}

export function guess(challenger) {
  if (challenger) outbox.add(current.lease, "guess", { challenger });
  moveOn();
  sync();
}

export function flag(reason) {
  outbox.add(current.lease, "flag", { reason, note: screen.reasons().note });
  screen.say("Flagged. Now vote or skip.");
  sync();
}

export function undo() {
  undoing = Object.assign(outbox.add(last.pair.lease, "undo"), { takesVote: last.voted });
  if (current && current !== last.pair) ahead = Object.assign(current, screen.reasons());
  show(last.pair);
  last = null;
  confirmed = false;
  screen.allowUndo(false);
  screen.say("Undoing…");
  sync();
}

export async function loadProgress() {
  try {
    screen.showProgress(await fetchProgress());
  } catch (error) {
    report(error);
  }
}

async function flush() {
  const leftOver = outbox.entries.some((entry) => fromEarlier.has(entry));
  let late = 0; // votes that had to wait on this device
  while (outbox.entries.length) {
    const [entry] = outbox.entries;
    try {
      await outbox.send(entry);
      if (entry.action === "vote" && (offline || fromEarlier.has(entry))) late += 1;
      if (entry.takesVote) screen.countVote(-1);
      if (entry === undoing) screen.say("Undone.");
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      showRefusal(entry, error.message);
    }
    outbox.remove(entry);
  }
  if (late) screen.say(`Sent ${late === 1 ? "the vote that was" : `the ${late} votes that were`} kept on this device.`);
  // Only the server knows which of those it had already.
  if (leftOver) screen.showVotes(await fetchVoteCount());
}

function showRefusal({ lease, action }, reason) {
  offline = false;
  screen.say("");
  screen.warn(`${action === "undo" ? "Nothing was undone." : `Your last ${action} was not saved.`} ${reason}`);
  if (action === "vote") screen.countVote(-1);
  if (["vote", "skip"].includes(action) && last?.pair.lease === lease) {
    last = null;
    screen.allowUndo(false);
  }
  if (action === "undo" && current?.lease === lease) {
    screen.replacePair(moveOn, "The review goes on with the next pair.");
  }
}

// Each request's answer is dropped if the reviewer has acted while it was on its way.
async function exchange() {
  await flush();
  if (screen.step() === "guess") return;
  if (!confirmed) {
    const pair = await fetchPair(current ?? ahead);
    if (outbox.entries.length) return;
    const change = () => (pair ? show(pair) : goIdle());
    if (!current) change();
    else if (pair !== current) screen.replacePair(change, pair ? `${GONE} This is another one.` : GONE);
    if (pair?.lease === ahead?.lease) ahead = null;
    confirmed = Boolean(pair);
    if (!pair) return waitForPairs();
  }
  const pair = await fetchPair(ahead, { ahead: true, reading: current.lease });
  if (outbox.entries.some(({ action }) => action === "undo")) return;
  if (pair?.lease !== current?.lease) ahead = pair;
}

function goIdle() {
  current = ahead = null;
  if (screen.step() !== "idle") screen.setStep("idle");
}

async function waitForPairs() {
  screen.showProgress(await fetchProgress());
  retry = setTimeout(poll, POLL);
}

// A hidden tab takes no pair, which would wait there until its lease lapsed.
function poll() {
  if (document.hidden) retry = setTimeout(poll, POLL);
  else sync();
}

async function sync() {
  if (syncing || shutOut || draft) return;
  syncing = true;
  clearTimeout(retry);
  try {
    do await exchange();
    while (outbox.entries.length || (!confirmed && ["pair", "loading"].includes(screen.step())));
    if (offline) screen.warn("");
    offline = false;
  } catch (error) {
    report(error);
  }
  syncing = false;
}

function report(error) {
  const unsent = outbox.entries.filter(({ action }) => action === "vote");
  if (error instanceof ShutOut) {
    shutOut = true;
    if (unsent.length === 1) outbox.save({ ...unsent[0], interrupted: true });
    if (unsent.length && last) show(last.pair);
    return screen.showShutOut(error instanceof RoleChanged);
  }
  offline = true;
  const kept = unsent.length === 1 ? "1 vote is" : `${unsent.length} votes are`;
  screen.warn(`The server cannot be reached. ${unsent.length ? `${kept} kept on this device. ` : ""}Trying again…`);
  clearTimeout(retry);
  retry = setTimeout(sync, POLL);
}

// After a new sign-in, the pair is shown again with the vote that was about to be sent.
async function resume(entry) {
  const pair = await fetchPair(null);
  if (pair?.lease !== entry.lease) return; // it has been passed on, so the vote goes in late
  const { choice, ...reasons } = entry.body;
  draft = entry;
  outbox.save({ ...entry, interrupted: false });
  show(Object.assign(pair, reasons));
  screen.warn(`Last time, your vote (${screen.inWords(choice)}) could not be sent. Press Enter to send it, or vote again.`);
  screen.choiceButton(choice).focus();
}

export async function start() {
  const interrupted = outbox.entries.find((entry) => entry.interrupted);
  if (interrupted) await resume(interrupted).catch(report);
  sync();

  // Only someone who is there keeps a pair; a tab left open lets it go.
  let present = false;
  for (const type of ["keydown", "pointermove", "pointerdown", "wheel"]) {
    addEventListener(type, () => (present = true), { passive: true });
  }
  setInterval(() => {
    if (present) sync();
    present = false;
  }, HEARTBEAT);
  addEventListener("online", sync);
}
