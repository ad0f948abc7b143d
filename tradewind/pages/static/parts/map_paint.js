// Paints the market map: territories, brands, trails, and as many labels as fit.

import { colour, shape } from "./palette.js";

const INK = "#16242f";
const ALERT = "#a34708";
const HALO = "#fafcfc";
const MOST_LABELS = 70;
const LONGEST_LABEL = 26;
const CROWD = 300; // brands in sight
const shapes = new Map();

/**
 * `dots` are {point, x, y, radius, faded, from} in pixels, largest first; `from` starts a trail.
 * `stressed` dots are ringed and labelled before any other. `captions` are {text, submarket},
 * and `ties` are {text, ends}: the two dots of an alert.
 */
export function paint(canvas, dots, { stressed, captions, ties }) {
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  [canvas.width, canvas.height] = [width * ratio, height * ratio];
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  const seen = dots.filter(({ x, y }) => x > -9 && y > -9 && x < width + 9 && y < height + 9);
  const groups = Map.groupBy(
    seen.filter((dot) => !dot.faded),
    (dot) => dot.point.submarket,
  );
  for (const members of groups.values())
    territory(pen, members, seen.length > CROWD ? width / 200 : width / 55);
  for (const { ends } of ties) tie(pen, ...ends);
  for (const dot of seen) brand(pen, dot);
  for (const dot of dots) if (dot.from) trail(pen, dot);
  for (const dot of stressed) ring(pen, dot);

  const trails = dots.filter((dot) => dot.from).map((dot) => [dot.from, dot]);
  const lines = [...trails, ...ties.map(({ ends }) => ends)];
  const label = labeller(pen, canvas, seen, lines);
  const named = [...new Set([...stressed, ...ties.flatMap(({ ends }) => ends)])];
  for (const dot of named) label.brand(dot, true);
  for (const { text, ends } of ties) label.tie(text, ...ends);
  const captioned = captions.filter(({ submarket }) => groups.get(submarket)?.length > 1);
  for (const { text, submarket } of captioned.slice(0, (width * height) / 16_000)) {
    label.submarket(text, groups.get(submarket));
  }
  let room = Math.min(MOST_LABELS, (width * height) / (seen.length > CROWD ? 26_000 : 9000));
  for (const dot of seen.filter((each) => !each.faded).slice(0, 400)) {
    if (room > 0 && !named.includes(dot) && label.brand(dot, false)) room--;
  }
}

function territory(pen, members, margin) {
  pen.beginPath();
  for (const { x, y, radius } of members) {
    pen.moveTo(x + radius + margin, y);
    pen.arc(x, y, radius + margin, 0, 2 * Math.PI);
  }
  pen.fillStyle = `${colour(members[0].point.submarket)}17`;
  pen.fill();
}

function brand(pen, { point, x, y, radius, faded }) {
  const outline = shape(point.submarket);
  if (!shapes.has(outline)) shapes.set(outline, new Path2D(outline));
  pen.save();
  pen.transform(radius, 0, 0, radius, x, y);
  pen.globalAlpha = faded ? 0.14 : 0.92;
  [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour(point.submarket), HALO, 0.25];
  pen.stroke(shapes.get(outline));
  pen.fill(shapes.get(outline));
  pen.restore();
}

function ring(pen, { x, y, radius }) {
  pen.beginPath();
  pen.arc(x, y, radius + 4.5, 0, 2 * Math.PI);
  [pen.strokeStyle, pen.lineWidth] = [INK, 1.5];
  pen.stroke();
}

function tie(pen, one, other) {
  [pen.strokeStyle, pen.lineWidth] = [ALERT, 2];
  pen.stroke(new Path2D(`M${one.x} ${one.y}L${other.x} ${other.y}`));
}

function trail(pen, { x, y, radius, from }) {
  const length = Math.hypot(x - from.x, y - from.y) - radius - 7;
  if (length < 16) return;
  pen.save();
  pen.translate(from.x, from.y);
  pen.rotate(Math.atan2(y - from.y, x - from.x));
  [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [INK, INK, 1.5];
  pen.stroke(new Path2D("M4 0A4 4 0 1 1-4 0A4 4 0 1 1 4 0"));
  pen.fill(new Path2D(`M${length} 0l-9-4.5v9z`));
  pen.setLineDash([5, 4]);
  pen.stroke(new Path2D(`M4 0H${length - 8}`));
  pen.restore();
}

const stepsAlong = ([from, to]) =>
  Array.from({ length: 25 }, (_, step) => ({
    x: from.x + ((to.x - from.x) * step) / 24,
    y: from.y + ((to.y - from.y) * step) / 24,
    radius: 1,
  }));

/** Writes a label at the first of its places that is inside the map and still free. */
function labeller(pen, canvas, dots, lines) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const family = getComputedStyle(canvas).fontFamily;
  const taken = [[width - 130, height - 46, 130, 46]]; // the zoom buttons
  // In a crowd there is no bare ground, so labels keep clear of only the largest.
  const clearOf = dots.length > CROWD ? dots.slice(0, 60) : dots;
  const ground = [...clearOf, ...lines.flatMap(stepsAlong)].map(({ x, y, radius: r }) => [
    x - r,
    y - r,
    2 * r,
    2 * r,
  ]);
  const meets = (a) => (b) =>
    a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];

  const centred = (x, wide) => Math.min(Math.max(x - wide / 2, 2), width - wide - 2);

  function write(name, font, ink, places, insists) {
    const text = name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
    pen.font = `${font} ${family}`;
    const wide = pen.measureText(text).width + 6;
    const inside = places(wide)
      .map(([x, y]) => [x, y - 8, wide, 16])
      .filter(([x, y]) => x > 0 && y > 0 && x + wide < width && y + 16 < height);
    const free = inside.filter((box) => !taken.some(meets(box)));
    const covered = (box) => ground.filter(meets(box)).length;
    const [box] = free
      .filter((each) => insists || !covered(each))
      .sort((a, b) => covered(a) - covered(b));
    if (!box) return false;
    taken.push(box);
    pen.beginPath();
    pen.roundRect(...box, 4);
    pen.fillStyle = `${HALO}${dots.length > CROWD || covered(box) ? "dd" : "00"}`;
    pen.fill();
    pen.fillStyle = ink;
    pen.fillText(text, box[0] + 3, box[1] + 12);
    return true;
  }

  return {
    brand({ point, x, y, radius }, stressed) {
      const gap = radius + (stressed ? 6 : 2);
      const places = (wide) => [
        [x + gap, y],
        [x - gap - wide, y],
        [centred(x, wide), y - gap - 8],
        [centred(x, wide), y + gap + 8],
      ];
      const [font, ink] = stressed ? ["650 13px", INK] : ["11.5px", "#34444f"];
      return write(point.name, font, ink, places, stressed);
    },
    tie(text, one, other) {
      const [x, y] = [(one.x + other.x) / 2, (one.y + other.y) / 2];
      write(
        text,
        "italic 600 12px",
        ALERT,
        (wide) => [-16, 16, -26, 26, -36, 36].map((up) => [x - wide / 2, y + up]),
        true,
      );
    },
    submarket(text, members) {
      const sorted = (axis) => members.map((dot) => dot[axis]).sort((a, b) => a - b);
      const [xs, ys, edge] = [sorted("x"), sorted("y"), Math.round(members.length / 8)];
      const [x, top, bottom] = [xs[xs.length >> 1], ys[edge], ys.at(-1 - edge)];
      const clear = dots.length > CROWD ? 14 : 24;
      const heights = [top - clear, bottom + clear, top - clear - 14, bottom + clear + 14];
      const places = (wide) => heights.map((y) => [centred(x, wide), y]);
      write(text.toUpperCase(), "700 11px", colour(members[0].point.submarket), places, true);
    },
  };
}
