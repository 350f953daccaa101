// Shuffles the checkpoints for blind listening.

import { all, find } from "./page.js";

const form = document.querySelector("form#checkpoints");

if (form instanceof HTMLFormElement) {
  for (const stage of all("[data-blind] [data-stage]")) {
    const order = all(".choice:not([data-silent])", stage).map((card) => ({ card, lot: Math.random() }));
    order.sort((a, b) => a.lot - b.lot);
    order.forEach(({ card }, index) => {
      find("[data-letter]", HTMLElement, card).textContent =
        index < 26 ? String.fromCharCode(65 + index) : `${index + 1}`;
      stage.append(card);
    });
  }
  document.querySelector("[data-reveal]")?.addEventListener("click", () => form.removeAttribute("data-blind"));
}
