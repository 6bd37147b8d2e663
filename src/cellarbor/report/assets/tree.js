// The top of the tree. The split in row i of the data makes i + 2 clusters.
function nodeTitle(node) {
  const { places, cut, sides } = data.tree, clusters = places[node][2];
  const below = sides.findIndex((pair) => pair.includes(node)) + 2 > cut;
  if (clusters.length === 1) return `${below ? "part of" : "Cluster"} ${short(data.clusters.categories[clusters[0]])}`;
  return short(`Clusters ${clusters.map((at) => data.numbers[at]).join(", ")}`, 44);
}

const sideGenes = (level, side) => data.tree.genes[`${level}.${side + 1}`] ?? [];
const evidenceTitle = (name) => name.replaceAll("_", " ");

function showSplit(level) {
  const { sides, sizes, evidence, colours, acrossBatches } = data.tree;
  document.querySelectorAll(".node").forEach((node) => node.classList.toggle("chosen", Number(node.dataset.level) === level));
  $("split").replaceChildren(html("div", {},
    html("h3", {}, `The split that makes ${level} clusters`),
    html("table", {}, Object.entries(evidence).map(([name, values]) =>
      html("tr", {}, html("td", {}, evidenceTitle(name)), html("td", { class: "n" }, values[level - 2])))),
    sides[level - 2].map((node, side) => [
      html("h3", {}, swatch(colourOf(colours[node])), `${nodeTitle(node)} (${whole(sizes[node])} cells)`),
      html("div", {}, html("span", { class: "note" }, "Higher here: "), sideGenes(level, side).map((gene) => [geneButton(gene), " "])),
    ]),
    acrossBatches.includes(level) ? html("p", { class: "warning" }, "The two sides share no batch, so these genes may be batch effects.") : [],
    html("button", { class: "action", onclick: () => (showLevel(level), $("map").scrollIntoView({ behavior: "smooth" })) }, "Show this level on the map")));
  for (const button of $("split").querySelectorAll(".gene")) button.disabled = !genes.has(button.dataset.gene);
}

function drawTree() {
  const { places, sides, sizes, colours, cut, recommended, evidence } = data.tree, root = sizes.length - 1;
  const tips = (Object.keys(places).length + 1) / 2, levels = Array.from({ length: tips - 1 }, (_, row) => row + 2);
  const x = (level) => 20 + (level - 2) * Math.min(60, Math.max(20, 500 / tips)), y = (node) => 40 + 24 * places[node][1];
  const rule = (level, name, top, colour) => [
    line(x(level + 0.5), top + 8, x(level + 0.5), 36 + 24 * tips, colour, { "stroke-dasharray": "4 3" }),
    text(x(level + 0.5), top, name, { class: "axis", "text-anchor": level < 4 ? "start" : "middle" }),
  ];
  const edges = levels.map((level) => sides[level - 2].map((node) => {
    const stroke = places[node][2].length === 1 ? data.clusters.colours[places[node][2][0]] : "#8b95a1";
    const d = `M${x(level)},${y(root - level + 2)}V${y(node)}H${x(places[node][0])}`;
    return svg("path", { d, stroke, fill: "none", "stroke-width": level > cut ? 1.2 : 2.5 });
  }));
  const names = Object.keys(places).map(Number).filter((node) => places[node][0] > tips).map((node) =>
    text(x(tips + 1) + 6, y(node), [nodeTitle(node), svg("tspan", { class: "axis", dx: 7 }, `(${whole(sizes[node])} cells)`)]));
  const nodes = levels.map((level) =>
    svg("g", { class: "node", "data-level": level, transform: `translate(${x(level)},${y(root - level + 2)})`, onclick: () => showSplit(level) },
      svg("circle", { r: 9 }), text(0, 0, String(level), { "text-anchor": "middle", "font-size": 10 })));
  const rules = [rule(cut, `this result: ${cut}`, 8, "#1f5f8b"), cut === recommended ? [] : rule(recommended, `recommended: ${recommended}`, 21, "#8b95a1")];
  $("dendrogram").append(picture(x(tips + 1) + margin(data.clusters.categories) + 150, 40 + 24 * tips, rules, edges, names, nodes));

  const header = ["Clusters", "Larger side", "Smaller side"].map((name) => html("th", {}, name));
  $("evidence").append(html("table", {},
    html("tr", {}, header, Object.keys(evidence).map((name) => html("th", { class: "n" }, evidenceTitle(name)))),
    levels.map((level) => html("tr", { class: level === cut ? "cut" : "" },
      html("td", {}, String(level)),
      sides[level - 2].map((node) => html("td", {}, `${nodeTitle(node)} (${whole(sizes[node])} cells)`)),
      Object.values(evidence).map((values) => html("td", { class: "n" }, values[level - 2]))))));
  showSplit(Math.max(cut, 2));
}

if (data.tree) drawTree();
