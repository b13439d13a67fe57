// Moving through a diff and its threads by keyboard, and keeping those threads up to date.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isShown = (element) => Boolean(element.offsetParent);

// The cells that stand for a line, and the links that show more lines.
const LINES = ".ln[data-new], .ln.removed[data-old]";
const STOPS = `${LINES}, .unfold`;
const stops = () => all(STOPS).filter(isShown);
const isChanged = (row) => Boolean(row?.querySelector(".code.added, .code.removed"));

// Lets line numbers take the focus. Tab stops once in each file, and the arrows go on from there.
function prepare() {
  for (const file of all(".file")) all(LINES, file).forEach((cell, at) => (cell.tabIndex = at ? -1 : 0));
}

// Returns the nearest of the elements after the focus or, with a step of -1, before it.
function nearest(elements, step) {
  const from = document.activeElement;
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = elements.filter((each) => from.compareDocumentPosition(each) & side);
  return step > 0 ? beyond[0] : beyond.at(-1);
}

function go(element, block = "nearest") {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block });
}

// Whether the stop is the first line of a run of changed lines, or opens a folded file.
function startsChange(stop) {
  const row = stop.closest("tr");
  if (!row) return true;
  let above = row.previousElementSibling;
  while (above?.querySelector(".said")) above = above.previousElementSibling;
  return isChanged(row) && !isChanged(above) && stop === row.querySelector(LINES);
}

function markViewed() {
  const boxes = all("[name=viewed]");
  const here = document.activeElement.closest(".file")?.querySelector("[name=viewed]");
  const box = here ?? boxes.find((each) => !each.checked);
  box?.click();
  const next = box?.checked && boxes.slice(boxes.indexOf(box)).find((each) => !each.checked);
  go(next ? (next.closest(".file").querySelector(STOPS) ?? next) : box, "center");
}

function nextThread() {
  const replies = all(".thread:not(.resolved) textarea");
  const from = document.activeElement.closest(".thread")?.querySelector("textarea");
  const reply = replies[replies.indexOf(from) + 1] ?? replies[0];
  // The hash opens a file that was marked as viewed.
  if (reply && !isShown(reply)) location.hash = reply.form.id;
  go(reply, "center");
}

const KEYS = {
  n: () => go(nearest(stops().filter(startsChange), 1), "center"),
  b: () => go(nearest(stops().filter(startsChange), -1), "center"),
  v: markViewed,
  t: nextThread,
};

document.addEventListener("shortcut", (event) => {
  if (!(event.detail in KEYS)) return;
  event.preventDefault();
  KEYS[event.detail]();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!target.matches(STOPS) || event.altKey || event.ctrlKey || event.metaKey) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) go(nearest(stops(), step));
  else if (key === "Enter" && target.matches(".ln")) target.click();
  else return;
  event.preventDefault();
});

document.addEventListener("focusin", ({ target }) => {
  if (!target.matches(".ln") || !target.closest("[data-comments]")) return;
  target.ariaLabel = `Line ${target.textContent}. Press Enter to comment.`;
});

// A link to a place that is already on the page goes there without loading the page again.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-jump]");
  if (!link || !document.getElementById(link.hash.slice(1))) return;
  event.preventDefault();
  location.hash = link.hash;
});

// Redrawing a file or a thread drops the focus, so this notes where to put it back. After a reply
// it goes to a button, where the single keys work again.
let redrawn = null;

document.addEventListener("htmx:beforeSwap", ({ detail: { target, xhr } }) => {
  if (!target.matches(".file, .thread") || !target.contains(document.activeElement)) return;
  const lines = all(".ln[data-new]", target);
  const line = nearest(lines, -1) ?? lines[0];
  const inThread = xhr.status === 200 ? ".reply button" : "textarea";
  const inFile = line ? `[data-new="${line.dataset.new}"]` : STOPS;
  redrawn = { id: target.id, selector: target.matches(".thread") ? inThread : inFile };
});

document.addEventListener("htmx:afterSwap", () => {
  prepare();
  if (redrawn) document.getElementById(redrawn.id)?.querySelector(redrawn.selector)?.focus({ preventScroll: true });
  redrawn = null;
  for (const fresh of all("template[data-fills]")) {
    const list = document.getElementById(fresh.dataset.fills);
    if (list && list.children.length < fresh.content.children.length) list.replaceChildren(fresh.content);
  }
});

prepare();
// A question that was opened from the inbox is ready to be answered. Going to the hash takes the
// focus away, so this waits until the page has done that.
addEventListener("load", () => setTimeout(() => document.querySelector(".thread:target textarea")?.focus()));
