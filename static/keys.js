// Keys press the links and buttons that are on the page, which `data-key` names.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

// The key that Ctrl+Enter stands for while a comment is being typed.
let begun = "c";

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

function act(key) {
  const hasComment = all("[data-draft]").some((field) => field.value.trim());
  if ((key === "j" || key === "k") && one("[data-row]")) move(key === "j" ? 1 : -1);
  else if (key === "x") document.activeElement.closest("li")?.querySelector("[name=selected]")?.click();
  else if (key === "a") accept();
  else if (key === "c" && one("[data-key=c]") && !hasComment) begin("c");
  else press(key);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && modified && "draft" in target.dataset) press(target.id ? begun : "c");
    return;
  }
  // A key that is held down must not decide one proposal after another.
  const repeated = event.repeat && !("jk".includes(key) && one("[data-row]"));
  if (modified || event.altKey || repeated || one("dialog[open]") || !/^[a-z?]$/.test(key)) return;
  event.preventDefault();
  act(key);
});

document.addEventListener("focusout", () => (begun = "c"));
