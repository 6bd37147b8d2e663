// The charts that have a row for each cluster or sample, and the loss curves.
const ROW = 22;
const rowY = (row, top) => top + ROW * (row + 0.5);
const rowNames = (names, left, top) => names.map((name, row) => text(left - 10, rowY(row, top), short(name), { "text-anchor": "end" }));
const slanted = (x, y, name, attributes) => text(0, 0, short(name), { transform: `translate(${x},${y}) rotate(-55)`, ...attributes });

function dotPlot({ genes: names, mean, share }) {
  const left = margin(mean.rows), top = 0.85 * margin(names.map((gene) => symbols.get(gene)));
  const step = Math.max(17, Math.min(28, (1130 - left) / names.length)), x = (column) => left + step * (column + 0.5);
  const bottom = top + ROW * mean.rows.length, radius = (value) => Math.min(step / 2, 9.5) * Math.sqrt(value);
  const dots = names.map((gene, column) => {
    const highest = Math.max(...mean.values.map((row) => row[column])) || 1;
    return mean.rows.map((name, row) => {
      const [level, part] = [mean.values[row][column], share.values[row][column]];
      return svg("circle", { cx: x(column), cy: rowY(row, top), r: radius(part), fill: shade(level / highest) },
        hint(`${symbols.get(gene)} in cluster ${name}: ${percent(part)} of cells, mean ${figure(level)}`));
    });
  });
  const key = [0.25, 0.5, 1].map((part, at) => [
    svg("circle", { cx: left + 10 + 60 * at, cy: bottom + 20, r: radius(part), fill: "#8b95a1" }),
    text(left + 23 + 60 * at, bottom + 20, percent(part), { class: "axis" }),
  ]);
  const ramp = Array.from({ length: 20 }, (_, at) => svg("rect", { x: left + 250 + 5 * at, y: bottom + 15, width: 5.5, height: 10, fill: shade(at / 19) }));
  return picture(Math.max(x(names.length) + 0.6 * top, left + 450), bottom + 34,
    mean.rows.map((_, row) => line(left, rowY(row, top), x(names.length - 0.5), rowY(row, top), "#f0f2f5")),
    rowNames(mean.rows, left, top), dots, key, ramp,
    text(left + 244, bottom + 20, "0", { class: "axis", "text-anchor": "end" }), text(left + 357, bottom + 20, "highest mean", { class: "axis" }),
    names.map((gene, column) => slanted(x(column), top - 6, symbols.get(gene), { class: "link", "data-gene": gene })));
}

function stackedBars({ name, rows, columns, values }) {
  const names = [...rows, "All cells"], table = [...values, columns.map((_, at) => sum(values.map((row) => row[at])))];
  const left = margin(names), width = 560 - left, y = (row) => ROW * row + (row === rows.length ? 8 : 0);
  const bars = table.map((counts, row) => [
    text(left - 10, y(row) + ROW / 2, short(names[row]), { "text-anchor": "end" }),
    counts.map((count, at) => count
      ? svg("rect", { x: left + (width * sum(counts.slice(0, at))) / sum(counts), y: y(row) + 2, width: (width * count) / sum(counts), height: ROW - 4, fill: colourOf(at) },
        hint(`${names[row]}: ${whole(count)} cells (${percent(count / sum(counts))}) from ${columns[at]}`))
      : []),
  ]);
  return html("div", {}, html("h3", {}, name),
    html("div", { class: "key" }, columns.map((each, at) => html("span", {}, swatch(colourOf(at)), short(each)))),
    picture(560, ROW * names.length + 8, bars));
}

// Labels are ordered by the cluster that holds most of their cells, so that agreement is a diagonal.
function confusion({ rows, columns, values }) {
  const home = columns.map((_, at) => values.reduce((best, row, index) => (row[at] > values[best][at] ? index : best), 0));
  const order = columns.map((_, at) => at).sort((a, b) => home[a] - home[b]);
  const left = margin(rows), top = 0.85 * margin(columns), step = 48;
  const cells = values.map((counts, row) => order.map((at, column) => {
    const part = counts[at] / (sum(counts) || 1), x = left + step * column;
    return [
      svg("rect", { x, y: top + ROW * row, width: step - 1, height: ROW - 1, fill: counts[at] ? shade(part) : "#f7f9fb" }),
      counts[at] ? text(x + step / 2, rowY(row, top), whole(counts[at]), { "text-anchor": "middle", "font-size": 11, style: part > 0.45 ? "fill:#fff" : "" }) : [],
    ];
  }));
  return picture(left + step * columns.length + 0.6 * top, top + ROW * rows.length, rowNames(rows, left, top), cells,
    order.map((at, column) => slanted(left + step * (column + 0.5), top - 6, columns[at], {})));
}

// About four round values from low to high.
function ticks(low, high, log) {
  const wide = log && high > 5 * low, unit = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = [1, 2, 5, 10].map((each) => each * unit).find((each) => (high - low) / each <= 4);
  const decades = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => (high > 100 * low ? [1] : [1, 2, 5]).map((each) => each * 10 ** power));
  const values = wide ? decades : [0, 1, 2, 3, 4].map((at) => (Math.ceil(low / step) + at) * step);
  return values.filter((value) => value >= low && value <= high);
}

function boxPlot({ name, log, rows, values }, first, colours, width) {
  const known = values.flat().filter((value) => value !== null), spread = log ? Math.log : (value) => value;
  const [low, high] = [log ? Math.min(...known) : 0, Math.max(...known)], left = first ? margin(rows) : 0, top = 24, bottom = top + ROW * rows.length;
  const x = (value) => left + 12 + ((width - 40) * (spread(value) - spread(low))) / (spread(high) - spread(low) || 1);
  const boxes = values.map(([p5, p25, median, p75, p95], row) => median === null ? [] : svg("g", {},
    hint(`${rows[row]}: median ${figure(median)}, middle half ${figure(p25)} to ${figure(p75)}`),
    line(x(p5), rowY(row, top), x(p95), rowY(row, top), "#8b95a1"),
    svg("rect", { x: x(p25), y: rowY(row, top) - 6, width: Math.max(2, x(p75) - x(p25)), height: 12, rx: 2, fill: colours[row] ?? colourOf(row) }),
    line(x(median), rowY(row, top) - 6, x(median), rowY(row, top) + 6, "#fff", { "stroke-width": 2 })));
  const grid = ticks(low, high, log).map((value) => [line(x(value), top, x(value), bottom), text(x(value), bottom + 10, figure(value), { class: "axis", "text-anchor": "middle" })]);
  return picture(left + width, bottom + 22, text(left + 12, 10, name), first ? rowNames(rows, left, top) : [], grid, boxes);
}

function lossCurve({ stage, name, values }) {
  // The axis spans at least a third of the loss, so that the noise of a flat curve does not look like a trend.
  const high = Math.max(...values), low = Math.min(...values, high - Math.abs(high) / 3);
  const point = (value, at) => `${56 + (170 * at) / (values.length - 1 || 1)},${110 - (80 * (value - low)) / (high - low || 1)}`;
  return picture(230, 122, text(56, 10, `${stage}: ${name}`),
    [[high, 30], [low, 110]].map(([value, y]) => [line(56, y, 226, y), text(50, y, figure(value), { class: "axis", "text-anchor": "end" })]),
    svg("polyline", { points: values.map(point).join(" "), fill: "none", stroke: "#1f5f8b", "stroke-width": 1.6 }));
}

$("dotplot")?.append(dotPlot(data.dots));
$("composition")?.append(...data.composition.map(stackedBars));
$("confusion")?.append(confusion(data.confusion));
$("losses")?.append(...data.losses.map(lossCurve));
data.quality.forEach(({ name, figures }, index) => {
  const width = Math.min(380, (1190 - margin(figures[0].rows)) / figures.length);
  const plots = figures.map((each, at) => boxPlot(each, at === 0, index ? [] : data.clusters.colours, width));
  $("quality").append(html("h3", {}, `By ${name}`), html("div", { class: "row" }, plots));
});
