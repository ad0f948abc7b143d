// Colours, each with a shape or a dash pattern that tells it apart without them.

import { svg } from "./dom.js";

const COLOURS = [
  "#1f77b4",
  "#e07b00",
  "#0f9470",
  "#c8437d",
  "#7357c9",
  "#a8861a",
  "#35a7d4",
  "#cf4232",
  "#5d7f24",
  "#8a5a44",
  "#51637a",
];
// Of radius 1. There are seven, so colour and shape repeat together only after 77 submarkets.
const SHAPES = [
  "M1 0A1 1 0 1 1-1 0A1 1 0 1 1 1 0",
  "M-.85-.85H.85V.85H-.85Z",
  "M0-1.15L1.15 .85H-1.15Z",
  "M0-1.2L1.2 0L0 1.2L-1.2 0Z",
  "M-.4-1.1H.4V-.4H1.1V.4H.4V1.1H-.4V.4H-1.1V-.4H-.4Z",
  "M0 1.15L1.15-.85H-1.15Z",
  "M0-1.3L.4-.45L1.25-.35L.6 .25L.8 1.1L0 .65L-.8 1.1L-.6 .25L-1.25-.35L-.4-.45Z",
];
const DASHES = ["none", "7 4", "2 4", "11 4 2 4"];

export const colour = (index) => COLOURS[index % COLOURS.length];
export const shape = (index) => SHAPES[index % SHAPES.length];
export const dash = (index) => DASHES[index % DASHES.length];

export const marker = (index, x, y, radius) =>
  svg("path", {
    d: shape(index),
    fill: colour(index),
    transform: `translate(${x} ${y}) scale(${radius})`,
  });

export const symbol = (index) =>
  svg("svg.symbol", { viewBox: "0 0 12 12", "aria-hidden": "true" }, marker(index, 6, 6, 4.8));
