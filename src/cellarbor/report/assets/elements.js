// The data, and helpers that build elements. Names from the data only ever become text nodes.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const packed = new Blob([Uint8Array.from(atob(data.buffer), (letter) => letter.charCodeAt(0))]);
const buffer = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
const symbols = new Map(data.symbols);
const genes = new Map(data.genes.map((gene) => [gene.name, gene]));

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity));
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const picture = (width, height, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, ...children);
const text = (x, y, content, attributes = {}) => svg("text", { x, y, dy: "0.35em", ...attributes }, content);
const line = (x1, y1, x2, y2, stroke = "#e1e5ea", attributes = {}) => svg("line", { x1, y1, x2, y2, stroke, ...attributes });
const hint = (content) => svg("title", {}, content);
const swatch = (colour) => html("i", { class: "swatch", style: `background:${colour}` });
const geneButton = (gene) => html("button", { class: "gene", "data-gene": gene }, short(symbols.get(gene), 16));

const sum = (values) => values.reduce((total, value) => total + value, 0);
const whole = (value) => Math.round(value).toLocaleString("en");
const figure = (value) => (Math.abs(value) >= 100 ? whole(value) : String(Number(value.toPrecision(3))));
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const short = (name, limit = 30) => (name.length > limit ? `${name.slice(0, limit - 1)}…` : name);
const margin = (names) => 22 + 7 * Math.max(...names.map((name) => short(name).length));
const colourOf = (number) => data.palette[number % data.palette.length];

// The colour at a share of the way from low to high.
function shade(share) {
  const position = Math.min(share, 0.9999) * (data.ramp.length - 1), step = Math.floor(position);
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const mix = (at) => channel(data.ramp[step], at) * (step + 1 - position) + channel(data.ramp[step + 1], at) * (position - step);
  return `rgb(${[1, 3, 5].map(mix).map(Math.round)})`;
}
