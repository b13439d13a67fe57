// Small conveniences on top of controls that work without them.

const boxes = () => [...document.querySelectorAll("[name=selected]")];
const ticks = () => [...document.querySelectorAll("[name=selected], [name=accept]")];
const tickedNow = () => new Set(ticks().filter((box) => box.checked).map((box) => box.value));

// Ticks survive a redraw by their values. A value names one revision or one finding, so a tick
// never passes to a newer revision or to another finding.
let ticked = tickedNow();

function countSelection() {
  const chosen = boxes().filter((box) => box.checked);
  const count = document.getElementById("selected");
  ticked = tickedNow();
  if (count) count.textContent = chosen.length || "";
  document.getElementById("promote-selected")?.classList.toggle("primary", chosen.length > 0);
}

// Ticks every row but those that must be read first, and says how many those are.
function selectAll(isTicked) {
  const needsReading = (box) => "needsReading" in box.dataset;
  for (const box of boxes()) box.checked = isTicked && (box.checked || !needsReading(box));
  const left = isTicked ? boxes().filter((box) => !box.checked).length : 0;
  document.getElementById("left-out").textContent = left ? `${left} left out, for a concern or a question` : "";
}

function addCopyButtons() {
  for (const block of document.querySelectorAll("pre:not(.log, :has(button))")) {
    const text = block.textContent;
    const button = Object.assign(document.createElement("button"), { className: "button compact copy", type: "button", ariaLabel: "Copy" });
    button.addEventListener("click", async () => {
      // The clipboard is closed to pages that are served without TLS.
      if (!isSecureContext) return getSelection().selectAllChildren(block);
      await navigator.clipboard.writeText(text);
      button.classList.add("copied");
    });
    block.prepend(button);
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "select-all") selectAll(target.checked);
  countSelection();
});

document.addEventListener("click", (event) => {
  const { confirm: question, opens } = event.target.closest("button")?.dataset ?? {};
  if (question && !confirm(question)) event.preventDefault();
  if (opens) document.getElementById(opens).showModal();
});

document.addEventListener("htmx:afterSwap", () => {
  for (const box of ticks()) box.checked = ticked.has(box.value);
  countSelection();
  addCopyButtons();
});

addCopyButtons();
