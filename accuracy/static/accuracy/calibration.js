// The two cutoffs: dragged on the chart or typed, with a preview from the server.
(() => {
  const form = document.getElementById("cutoffs");
  if (!form) return;
  const chart = document.getElementById("scores");
  const preview = document.getElementById("preview");
  const { lower, upper } = form.elements;
  const STEP = 20;

  // One request at a time; the last position always gets its own.
  let asking = false;
  let moved = false;
  async function askPreview() {
    moved = true;
    if (asking) return;
    asking = true;
    try {
      while (moved) {
        moved = false;
        const address = new URL(preview.dataset.address, location);
        for (const input of [lower, upper]) address.searchParams.set(input.name, input.value);
        const response = await fetch(address);
        if (!response.ok || response.redirected) throw new Error(response.statusText);
        preview.innerHTML = await response.text();
      }
    } catch {
      preview.textContent = preview.dataset.failed;
    } finally {
      asking = false;
    }
  }

  form.addEventListener("input", ({ target }) => {
    if (target !== lower && target !== upper) return;
    askPreview();
    if (!chart.figure || !lower.value || !upper.value) return;
    const { shapes, annotations } = chart.figure.layout;
    [lower, upper].forEach(({ valueAsNumber: x }, at) => {
      shapes[at].x0 = shapes[at].x1 = annotations[at].x = shapes[2][`x${at}`] = x;
    });
    drawChart(chart);
  });

  function move(input, value) {
    if (input.valueAsNumber === value) return;
    input.value = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  for (const button of form.querySelectorAll("[data-lower]")) {
    button.addEventListener("click", () => {
      move(lower, Number(button.dataset.lower));
      move(upper, Number(button.dataset.upper));
    });
  }

  for (const input of [lower, upper]) {
    input.addEventListener("keydown", (event) => {
      const steps = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 }[event.key];
      if (!steps) return;
      event.preventDefault();
      place(input, (input.valueAsNumber || 0) + steps * STEP);
    });
  }

  // A cutoff pushes the other along rather than cross it.
  function place(input, score) {
    const value = Math.min(Math.max(Math.round(score / STEP) * STEP, 0), Number(input.max));
    if (input === lower && value > upper.valueAsNumber) move(upper, value);
    if (input === upper && value < lower.valueAsNumber) move(lower, value);
    move(input, value);
  }

  function scoreAt({ clientX }) {
    const { left, width } = chart.querySelector(".nsewdrag").getBoundingClientRect();
    const [from, to] = chart.figure.layout.xaxis.range;
    return from + ((clientX - left) / width) * (to - from);
  }

  let held = null;
  chart.addEventListener("pointerdown", (event) => {
    if (event.button || !event.target.closest(".nsewdrag, .annotation")) return;
    event.preventDefault();
    const score = scoreAt(event);
    const input = score < (lower.valueAsNumber + upper.valueAsNumber) / 2 ? lower : upper;
    held = { input, offset: (input.valueAsNumber || score) - score };
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => held && place(held.input, scoreAt(event) + held.offset));
  chart.addEventListener("lostpointercapture", () => (held = null));
})();
