// Keyboard shortcuts. A key clicks the visible link or button whose `data-key` names it.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

// The key that Ctrl+Enter stands for in the comment box: `c` or `m` after that key, and `p` after a
// finding is accepted, by key or by mouse. Before either, Ctrl+Enter does nothing.
let begun = "";

// `p` is ignored from when a decision is sent until its answer has been on the screen this long.
// Nobody reads a proposal so fast, so such a press was meant for the page before.
const PAUSE_MS = 1500;
const DECIDED = "just-decided";

let pausedUntil = sessionStorage.getItem(DECIDED) ? Date.now() + PAUSE_MS : 0;
sessionStorage.removeItem(DECIDED);

// Presses Promote, except during the pause. An ignored press starts the pause again, so that
// drumming on the key promotes nothing.
function promote() {
  if (Date.now() >= pausedUntil) press("p");
  else pausedUntil = Math.max(pausedUntil, Date.now() + PAUSE_MS);
}

function move(step) {
  const rows = all("[data-row]");
  const at = rows.findIndex((row) => row.closest("li").contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, at + step))].focus();
}

function press(key) {
  const control = all("[data-key]").find((each) => each.dataset.key === key && each.offsetParent);
  if (!control) return;
  const thenNext = "thenNext" in control.dataset && control.form.elements.then_next;
  if (thenNext) thenNext.value = "1";
  control.click();
  if (thenNext) thenNext.value = "";
}

function begin(key) {
  one("#comment").focus();
  begun = key;
}

function accept() {
  const [first, ...rest] = all("[name=accept]:not(:checked)");
  first?.click();
  if (first && !rest.length) begin("p");
}

// Handles Ctrl+Enter. In a line comment it requests changes, unless a finding has been accepted, in
// which case the reviewer may not mean that. With nothing to decide, it only comments.
function send(field) {
  if (field.form.id !== "decision") field.form.requestSubmit();
  else if (!one("[data-key=c]")) press("m");
  else if (field.id === "comment") press(begun);
  else if (!one("[name=accept]:checked")) press("c");
}

// Leaves a text box for the line or thread that it belongs to, so that the keys go on from there.
function leave(field) {
  let row = field.closest(".patch tr");
  while (row?.querySelector(".said")) row = row.previousElementSibling;
  const next = field.closest(".reply")?.querySelector("button") ?? [...(row?.querySelectorAll("[tabindex]") ?? [])].at(-1);
  if (next) next.focus();
  else field.blur();
}

function act(key) {
  const hasComment = all("[data-draft]").some((field) => field.form.id === "decision" && field.value.trim());
  if ((key === "j" || key === "k") && one("[data-row]")) move(key === "j" ? 1 : -1);
  else if (key === "x") document.activeElement.closest("li")?.querySelector("[name=selected]")?.click();
  else if (key === "a") accept();
  else if (key === "p") promote();
  else if ("cm".includes(key) && one(`[data-key=${key}]`) && !hasComment) begin(key);
  // Another script may take the key, by cancelling this event.
  else if (document.dispatchEvent(new CustomEvent("shortcut", { detail: key, cancelable: true }))) press(key);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape") leave(target);
    if (key === "Enter" && modified && !event.repeat && "draft" in target.dataset) send(target);
    return;
  }
  // A key that is held down must not decide one proposal after another.
  const repeated = event.repeat && !"nb".includes(key) && !("jk".includes(key) && one("[data-row]"));
  if (modified || event.altKey || repeated || one("dialog[open]") || !/^[a-z?]$/.test(key)) return;
  event.preventDefault();
  act(key);
});

const isDecision = ({ detail }) => detail.requestConfig.elt.matches("#decision, #selection");

document.addEventListener("htmx:beforeSend", (event) => {
  if (isDecision(event)) pausedUntil = Infinity;
});

// Tells the next page that a decision was just made. This event fires before a redirect is
// followed, so that page is sure to find the note.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (isDecision(event) && event.detail.xhr.getResponseHeader("HX-Redirect")) sessionStorage.setItem(DECIDED, "yes");
});

document.addEventListener("htmx:afterRequest", (event) => {
  if (isDecision(event) && !sessionStorage.getItem(DECIDED)) pausedUntil = Date.now() + PAUSE_MS;
});

document.addEventListener("change", ({ target }) => {
  if (target.name === "accept") begun = target.checked ? "p" : "";
});
