"use strict";

const $ = (id) => document.getElementById(id);
const page = JSON.parse($("data").textContent);
const { nodes, tensors } = page;
const measured = tensors.length > 0;

const INK = "#1f2933", FAINT = "#616e7c", RULE = "#d9dfe5", BLUE = "#1c64b4", ORANGE = "#e8871e", RED = "#c81e1e";
const PLACES = { "device": "#bfe3c6", "AI CPU": "#fbe08a", "host": "#f6a96b", "unsupported": "#ee7b7b" };
const UNMEASURED = "#eef1f4";

// JSON has null for an infinite error.
for (const t of tensors) {
  for (const key of ["error", "own_error", "inherited_error", "max_error", "max_abs_error", "max_rel_error"]) {
    if (t[key] === null) t[key] = Infinity;
  }
  t.remarks ??= [];
  const node = nodes[t.at];
  (node.tensors ??= []).push(t);
  node.error = Math.max(node.error ?? 0, t.error);
  if (t.own_error !== undefined) node.own_error = Math.max(node.own_error ?? 0, t.own_error);
  node.lost ||= t.overflowed + t.saturated + t.nan > 0;
}

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function figure(x, digits = 3) {
  if (x === undefined || x === null) return "";
  if (x === Infinity) return "∞";
  const plain = x === 0 || (Math.abs(x) >= 0.01 && Math.abs(x) < 1e6);
  return plain ? String(Number(x.toPrecision(digits))) : x.toExponential(digits - 2);
}

// Long names mostly differ at their ends.
const tail = (text, length) => (text.length > length ? "…" + text.slice(1 - length) : text);

const range = ([lo, hi]) => (lo === null ? "" : `${figure(lo, 5)} to ${figure(hi, 5)}`);

// From pale at float16's rounding to red at an error as large as the values.
function errorColour(error) {
  if (error === undefined) return UNMEASURED;
  const heat = Math.min(Math.max((Math.log10(error) + 3.5) / 3.5, 0), 1);
  return `hsl(${52 - 52 * heat} ${55 + 30 * heat}% ${94 - 30 * heat}%)`;
}

function legend(entries) {
  return entries.flatMap(([text, colour]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return [swatch, text];
  });
}

// Returns a cleared context that draws in CSS pixels, and its size.
function begin(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, context = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

let chosen = -1;
const onChoice = [];

// Makes a node the chosen one in every view. The view that it was chosen in stays where it is.
function choose(at, from) {
  chosen = at;
  for (const show of onChoice) show(from);
}
