// What a reviewer has typed, line comments included, lasts until the server has taken it.

const STORE = `drafts:${location.pathname}`;

const fields = () => [...document.querySelectorAll("[data-draft]")];
const stored = () => JSON.parse(sessionStorage.getItem(STORE) ?? "[]");
const quoteAt = (cell) => cell.parentElement.querySelector(cell.dataset.old ? ".code" : ".code:last-child").textContent;

function save() {
  const drafts = fields().filter((field) => field.value);
  const kept = drafts.map(({ name, value, dataset }) => ({ name, value, quote: dataset.quote }));
  sessionStorage.setItem(STORE, JSON.stringify(kept));
}

function parts(name) {
  const [, side, line, path] = name.match(/^note:(old|new):(\d+):(.+)$/s);
  return { side, line, path };
}

function mayComment(side) {
  return document.getElementById("diff")?.dataset.comments?.includes(side);
}

// Beside its line if that still reads the same, and otherwise in the decision form.
function place(box, { side, line, path }, quote) {
  const pathOf = (file) => (side === "old" ? file.dataset.oldPath : file.dataset.path);
  const file = mayComment(side) && [...document.querySelectorAll(".file")].find((each) => pathOf(each) === path);
  const cell = file && file.querySelector(`[data-${side}="${line}"]`);
  if (cell && quoteAt(cell) === quote) {
    const row = document.createElement("tr");
    Object.assign(row.insertCell(), { colSpan: cell.parentElement.closest("table").querySelectorAll("col").length, className: "said" }).append(box);
    cell.parentElement.after(row);
  } else if (file && line === "0") {
    file.querySelector("header").after(box);
  } else {
    document.getElementById("loose-comments").append(box);
  }
}

function commentBox(name, quote = "") {
  const existing = fields().find((field) => field.name === name);
  if (existing) return existing;
  const box = document.getElementById("line-comment").content.firstElementChild.cloneNode(true);
  const field = box.querySelector("textarea");
  const { line, path } = parts(name);
  box.querySelector("span").textContent = line === "0" ? path : `${path}, line ${line}`;
  field.name = name;
  field.dataset.quote = quote;
  place(box, parts(name), quote);
  htmx.process(box);
  return field;
}

function restore() {
  for (const { name, value, quote } of stored()) {
    const isNote = name.startsWith("note:") && document.getElementById("loose-comments");
    const field = isNote ? commentBox(name, quote) : fields().find((each) => each.name === name);
    if (field) field.value ||= value;
  }
}

document.addEventListener("click", ({ target }) => {
  const file = target.closest(".file");
  const number = target.closest(".ln[data-new], .ln.removed[data-old]");
  const side = number?.dataset.old ? "old" : "new";
  if (target.closest(".line-comment .remove")) {
    (target.closest(".said")?.parentElement ?? target.closest(".line-comment")).remove();
    save();
  } else if (mayComment(side) && (number || target.closest(".comment-on-file"))) {
    const path = side === "old" ? file.dataset.oldPath : file.dataset.path;
    commentBox(`note:${side}:${number?.dataset[side] ?? 0}:${path}`, number ? quoteAt(number) : "").focus();
  }
});

document.addEventListener("input", ({ target }) => "draft" in target.dataset && save());

document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
  const decided = requestConfig.elt.id === "decision" && requestConfig.formData.has("decision");
  if (decided && xhr.getResponseHeader("HX-Redirect")) sessionStorage.removeItem(STORE);
});

document.addEventListener("htmx:afterSettle", restore);
restore();
