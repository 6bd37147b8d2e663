// The UMAP. A view gives each cell a code, and each code a colour and a description.
const canvas = $("umap"), xy = new Uint16Array(buffer, data.xy, 2 * data.n);
const extent = [0, 1].map((axis) => xy.reduce((most, value, at) => (at % 2 === axis ? Math.max(most, value) : most), 1));
const camera = { zoom: 1, x: extent[0] / 2, y: extent[1] / 2 };
let view, chosen = null, waiting = false;

function groupView(groups, codes = new Uint16Array(buffer, groups.at, data.n)) {
  const names = ["none", ...groups.categories];
  return { ...groups, codes, fills: [data.grey, ...groups.colours], describe: (code) => names[code] };
}

function scaleView(scale, name = scale.name, unit = "") {
  const value = (share) => (scale.log ? scale.low * (scale.high / scale.low) ** share : scale.low + share * (scale.high - scale.low));
  const fills = Array.from({ length: data.shades + 1 }, (_, code) => shade(code / data.shades));
  const describe = (code) => `${code === data.shades ? "at least" : "about"} ${figure(value(code / data.shades))}`;
  return { ...scale, name, unit, fills, describe, codes: new Uint8Array(buffer, scale.at, data.n) };
}

const clusterView = { ...groupView(data.clusters), tags: data.numbers, genes: data.clusterGenes };

// The nodes that are the clusters at a level, numbered by size as a cut numbers them.
function levelView(level) {
  const { sides, sizes, colours, cut, leaves } = data.tree, root = sizes.length - 1;
  if (level === cut) return clusterView;
  const owner = sizes.map((_, node) => node);
  sides.forEach((pair, row) => row >= level - 1 && pair.forEach((node) => (owner[node] = owner[root - row])));
  const nodes = [...new Set(owner.slice(0, sides.length + 1))].filter((node) => sizes[node]).sort((a, b) => sizes[b] - sizes[a] || a - b);
  const codeOf = new Map(nodes.map((node, at) => [node, at + 1])), tags = nodes.map((_, at) => String(at));
  const groups = { name: `Cluster of ${level}`, tags, categories: tags, colours: nodes.map((node) => colourOf(colours[node])), sizes: nodes.map((node) => sizes[node]) };
  return groupView(groups, new Uint16Array(buffer, leaves, data.n).map((leaf) => codeOf.get(owner[leaf])));
}

function projection() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = camera.zoom * Math.min((width - 50) / extent[0], (height - 50) / extent[1]);
  return { scale, x: (cell) => width / 2 + (xy[2 * cell] - camera.x) * scale, y: (cell) => height / 2 - (xy[2 * cell + 1] - camera.y) * scale };
}

// Cells come in the input's order, in which one sample would hide another.
const shuffled = Array.from({ length: data.n }, (_, cell) => cell).sort((a, b) => (Math.sin(a) * 1e4) % 1 - (Math.sin(b) * 1e4) % 1);

function paint() {
  const pen = canvas.getContext("2d"), at = projection(), ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  pen.scale(ratio, ratio);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  const radius = Math.min(5, Math.max(1.2, 110 / Math.sqrt(data.n)) * camera.zoom ** 0.4);
  const faded = (cell) => chosen !== null && view.codes[cell] !== chosen;
  for (const cell of view.order) {
    pen.fillStyle = faded(cell) ? "#e6e9ed" : view.fills[view.codes[cell]];
    pen.beginPath();
    pen.arc(at.x(cell), at.y(cell), radius, 0, 2 * Math.PI);
    pen.fill();
  }
  Object.assign(pen, { font: "bold 14px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4, strokeStyle: "#fffd", fillStyle: "#1d2530" });
  for (const [tag, across, up, lift] of view.marks) {
    pen.strokeText(tag, at.x(across), at.y(up) - lift);
    pen.fillText(tag, at.x(across), at.y(up) - lift);
  }
  waiting = false;
}

function repaint() {
  if (!waiting) requestAnimationFrame(paint);
  waiting = true;
}

// Each cluster's tag, with the cells at its median x and y. It is lifted off a small cluster, which it would hide.
function marksOf({ tags, codes }) {
  if (!tags || tags.length > 60) return [];
  const members = [[], ...tags.map(() => [])];
  codes.forEach((code, cell) => members[code].push(cell));
  const median = (cells, axis) => cells.sort((a, b) => xy[2 * a + axis] - xy[2 * b + axis])[cells.length >> 1];
  return members.slice(1).map((cells, at) => [tags[at], median(cells, 0), median(cells, 1), cells.length < data.n / 50 ? 15 : 0]);
}

function legend() {
  if (!view.categories) {
    return [
      html("h3", {}, view.name),
      html("div", { class: "ramp", style: `background:linear-gradient(90deg,${view.fills})` }),
      html("div", { class: "ends note" }, html("span", {}, figure(view.low)), html("span", {}, view.unit), html("span", {}, figure(view.high))),
    ];
  }
  return view.categories.map((name, at) =>
    html("div", { class: chosen === at + 1 ? "entry chosen" : "entry" },
      html("button", { class: "pick", title: `Highlight ${name}`, onclick: () => show(view, chosen === at + 1 ? null : at + 1) }, swatch(view.colours[at]), name),
      html("span", { class: "genes" }, (view.genes?.[at] ?? []).filter((gene) => genes.has(gene)).map(geneButton)),
      html("span", { class: "n" }, whole(view.sizes[at]))));
}

function show(next, highlighted = null) {
  [view, chosen] = [next, highlighted];
  // Cells to look for go on top: the highlighted, high values, or low confidence.
  const rank = view.categories ? (cell) => view.codes[cell] === chosen : (cell) => (view.name === "Confidence" ? -1 : 1) * view.codes[cell];
  view.order = [...shuffled].sort((a, b) => rank(a) - rank(b));
  view.marks ??= marksOf(view.categories ? view : clusterView);
  $("legend").replaceChildren(...legend());
  repaint();
}

const views = [clusterView, ...data.groupings.map((groups) => groupView(groups)), ...data.figures.map((scale) => scaleView(scale))];
$("colour").append(...views.map((each) => html("option", {}, short(each.name))), html("option", { hidden: "" }, "Gene"));
$("genes").append(...[...genes.keys()].map((gene) => symbols.get(gene)).sort().map((name) => html("option", { value: name })));

function showChosen() {
  const level = Number($("level")?.value), index = $("colour").selectedIndex;
  $("gene").value = "";
  if (data.tree) {
    const notes = [level === data.tree.cut && "this result", level === data.tree.recommended && "recommended"];
    $("level-text").value = [`${level} cluster${level > 1 ? "s" : ""}`, ...notes.filter(Boolean)].join(" · ");
  }
  show(index === 0 && data.tree ? levelView(level) : views[index]);
}

function showLevel(level) {
  [$("level").value, $("colour").selectedIndex] = [level, 0];
  showChosen();
}

function showGene(gene) {
  [$("gene").value, $("colour").selectedIndex] = [symbols.get(gene), views.length];
  show(scaleView(genes.get(gene), symbols.get(gene), "log(1 + counts per 10,000)"));
}

function typedGene(event) {
  const typed = event.target.value.trim().toLowerCase();
  const gene = [...genes.keys()].find((each) => symbols.get(each).toLowerCase() === typed);
  if (gene) showGene(gene);
  else if (typed) $("legend").replaceChildren(html("p", { class: "note" }, "This page holds the top markers only. For any other gene, use ca.pl.umap or open result.h5ad."));
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const before = projection().scale;
  camera.zoom = Math.min(50, Math.max(1, camera.zoom * factor));
  const change = 1 / before - 1 / projection().scale;
  camera.x += (x - canvas.clientWidth / 2) * change;
  camera.y -= (y - canvas.clientHeight / 2) * change;
  repaint();
}

function pointAt(event) {
  const at = projection(), tip = $("tip");
  if (event.buttons) {
    camera.x -= event.movementX / at.scale;
    camera.y += event.movementY / at.scale;
    return repaint();
  }
  let nearest = -1, least = 10;
  for (let cell = 0; cell < data.n; cell++) {
    const distance = Math.hypot(at.x(cell) - event.offsetX, at.y(cell) - event.offsetY);
    if (distance < least) [nearest, least] = [cell, distance];
  }
  if ((tip.hidden = nearest < 0)) return;
  tip.textContent = [...new Set([clusterView, view])].map((each) => `${each.name}: ${each.describe(each.codes[nearest])}`).join("\n");
  Object.assign(tip.style, { left: `${event.clientX + 14}px`, top: `${event.clientY + 14}px` });
}

canvas.onpointermove = pointAt;
canvas.onpointerleave = () => ($("tip").hidden = true);
canvas.ondblclick = (event) => zoom(2, event.offsetX, event.offsetY);
canvas.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, event.offsetX, event.offsetY);
};
$("zoom-in").onclick = () => zoom(1.5);
$("zoom-out").onclick = () => zoom(1 / 1.5);
$("zoom-reset").onclick = () => repaint(Object.assign(camera, { zoom: 1, x: extent[0] / 2, y: extent[1] / 2 }));
$("save-map").onclick = () => html("a", { href: canvas.toDataURL(), download: "umap.png" }).click();
$("colour").onchange = showChosen;
$("gene").onchange = typedGene;
$("level")?.addEventListener("input", (event) => showLevel(event.target.value));
document.addEventListener("click", ({ target }) => {
  if (!genes.has(target.dataset.gene)) return;
  showGene(target.dataset.gene);
  $("map").scrollIntoView({ behavior: "smooth", block: "nearest" });
});
for (const button of document.querySelectorAll("button.gene")) button.disabled = !genes.has(button.dataset.gene);
showChosen();
new ResizeObserver(repaint).observe(canvas);
