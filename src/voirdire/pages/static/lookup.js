// `pages` comes from ids.js, and holds each answer's page by its id.
const form = document.getElementById("lookup");
const field = form.elements.sample;
field.addEventListener("input", () => field.setCustomValidity(""));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const page = pages.get(field.value) ?? pages.get(field.value.trim());
  if (page) return location.assign(page);
  field.setCustomValidity("No answer has this id.");
  field.reportValidity();
});
