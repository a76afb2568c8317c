// Filter the front page's claims.
document.addEventListener("DOMContentLoaded", () => {
  const form = document.querySelector(".fs-filter");
  if (!form) return;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const words = form.words.value.toLowerCase().split(/\s+/).filter(Boolean);
    let total = 0;
    for (const section of document.querySelectorAll(".fs-claims")) {
      let shown = 0;
      for (const row of section.querySelectorAll("tbody tr")) {
        const [claim, verdict] = [...row.cells].map((cell) => cell.textContent.toLowerCase());
        row.hidden = !verdict.startsWith(form.verdict.value) || !words.every((word) => claim.includes(word));
        shown += !row.hidden;
      }
      section.hidden = section.previousElementSibling.hidden = !shown;
      section.open = Boolean(words.length || form.verdict.value);
      total += shown;
    }
    form.querySelector("output").textContent = `${total} claim${total == 1 ? "" : "s"}`;
  });
});
