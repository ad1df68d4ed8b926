const PLOT_HEIGHT = 84;

function barChart(title, sizes, top, valueOf, textOf, classOf) {
  const columns = sizes.map(({ size, cost }) => {
    const bar = make("i");
    bar.style.height = (valueOf(cost) / top) * PLOT_HEIGHT + "px";
    const plot = make("div", "plot", make("b", "", textOf(cost)), bar);
    return make("div", "column " + classOf(cost), plot, make("span", "soft", sizeText(size)));
  });
  return make("div", "", make("h3", "", title), make("div", "chart", columns));
}

function costCharts(kernel) {
  const sizes = kernel.sizes.filter(({ cost }) => cost && cost.occupancy != null);
  if (!sizes.length) return null;
  const occupancy = barChart("Occupancy by size", sizes, 1, (cost) => cost.occupancy, occupancyText,
    (cost) => (cost.registers == null ? "bound" : ""));
  const most = Math.max(1, ...sizes.map(({ cost }) => cost.spills));
  const spills = barChart("Spilled registers by size", sizes, most, (cost) => cost.spills,
    (cost) => number(cost.spills), () => "warning");
  return make("div", "charts", occupancy, sizes.some(({ cost }) => cost.spills != null) && spills);
}
