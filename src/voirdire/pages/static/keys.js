// An element with `data-key` is pressed, or focused, by that key.
let sent = false;
let typed = "";
addEventListener("pageshow", () => (sent = false));
addEventListener("submit", (event) => {
  // A second key before the next card shows would overwrite this card's label.
  if (sent) event.preventDefault();
  sent = true;
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (event.target.matches("textarea")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      document.querySelector(".texts").focus({ preventScroll: true });
    }
    return;
  }
  if (/^[\d.,-]$/.test(event.key)) return typeNumber(event.key);
  if (event.key === "Backspace") return typeNumber(null);
  const control = [...document.querySelectorAll("[data-key]")].find(
    (element) => element.dataset.key === event.key.toLowerCase(),
  );
  if (!control) return;
  event.preventDefault();
  control.matches("button") ? control.click() : control.focus();
});

// A level that is a number is typed whole. Where it begins another, as 1 does 10, Enter chooses it.
function typeNumber(key) {
  const levels = [...document.querySelectorAll("button[name=value]")];
  if (!levels.length) return;
  typed = key === null ? "" : typed + key.replace(",", ".");
  const begun = levels.filter((button) => typed && button.value.startsWith(typed));
  const exact = begun.find((button) => button.value === typed);
  if (exact && begun.length === 1) exact.click();
  if (begun.length <= (exact ? 1 : 0)) typed = "";
  document.querySelector("#typed").hidden = !(typed && exact);
  (exact ?? document.querySelector(".texts")).focus({ preventScroll: true });
}
