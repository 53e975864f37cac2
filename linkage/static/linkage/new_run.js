// Keeps the count of comparisons in step with the form.
(() => {
  const form = document.getElementById("new-run");
  const estimate = document.getElementById("estimate");
  const costly = ["method", "blocking", "exhaustive", "key_a", "key_b", "key_only"];
  let latest = 0;

  async function count() {
    const mine = ++latest;
    let response = await fetch(estimate.dataset.address, { method: "POST", body: new FormData(form) });
    for (let shown; response.ok && !response.redirected; ) {
      const html = await response.text();
      if (mine !== latest) return;
      if (html !== shown) estimate.innerHTML = shown = html;
      const pending = estimate.querySelector("[data-pending]");
      if (!pending) return;
      await new Promise((resume) => setTimeout(resume, 700));
      response = await fetch(pending.dataset.pending);
    }
  }

  form.addEventListener("change", ({ target }) => {
    if (costly.includes(target.name) || estimate.querySelector(".error")) count();
  });
  form.addEventListener("click", ({ target }) => {
    if (target.dataset.keys === undefined) return;
    document.getElementById("blocking").open = true;
    form.elements.blocking.value = target.dataset.keys.trim();
    form.elements.blocking.focus();
    count();
  });
  // A browser will not send a form whose faulty field is folded away, and would not say why.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  count();
})();
