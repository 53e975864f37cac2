// Draws the figures of chart.html. Any string "var(--token)" in a figure takes that colour from the
// stylesheet, so charts follow the theme. A drawn chart sends a `drawn` event.
(() => {
  const axis = {
    gridcolor: "var(--line)", linecolor: "var(--line-strong)", zeroline: false, automargin: true, fixedrange: true,
    title: { standoff: 10 },
  };
  const template = {
    layout: {
      paper_bgcolor: "transparent", plot_bgcolor: "transparent",
      font: { color: "var(--muted)", family: getComputedStyle(document.body).fontFamily, size: 13 },
      colorway: ["var(--accent)", "var(--series-2)", "var(--dubious)", "var(--non-match)", "var(--danger)"],
      margin: { l: 8, r: 12, t: 28, b: 8 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      hoverlabel: { bgcolor: "var(--surface)", bordercolor: "var(--line-strong)", font: { color: "var(--text)" } },
      separators: document.documentElement.lang.startsWith("pt") ? ",." : ".,",
      xaxis: axis, yaxis: axis,
    },
  };
  // Plotly's toolbar offers to upload a chart's data to a cloud service.
  const config = { displayModeBar: false, showSendToCloud: false, responsive: true };

  function coloured(figure) {
    const probe = document.body.appendChild(document.createElement("span"));
    const text = JSON.stringify(figure).replace(/var\(--[\w-]+\)/g, (token) => {
      probe.style.color = token;
      return getComputedStyle(probe).color;
    });
    probe.remove();
    return JSON.parse(text);
  }

  window.drawChart = async (element, figure = element.figure) => {
    element.figure = figure;
    const { data, layout } = coloured({ data: figure.data, layout: { ...figure.layout, template } });
    await Plotly.react(element, data, layout, { ...figure.config, ...config });
    element.dispatchEvent(new Event("drawn", { bubbles: true }));
  };

  const charts = document.querySelectorAll("[data-chart]");
  charts.forEach((chart) => drawChart(chart, JSON.parse(chart.nextElementSibling.textContent)));
  document.addEventListener("themechange", () => charts.forEach((chart) => drawChart(chart)));
})();
