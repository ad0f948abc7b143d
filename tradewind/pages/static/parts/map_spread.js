// Nudges brands apart. Close rivals get almost the same place, and would hide one another.

const ROUNDS = 50;
const GOLDEN_ANGLE = 2.39996;

/** Moves {x, y, radius} discs, in pixels, until they hardly overlap. */
export function spread(discs) {
  const cell = 2 * Math.max(...discs.map((disc) => disc.radius));
  const keyOf = ({ x, y }) => Math.floor(x / cell) * 4096 + Math.floor(y / cell);
  // Discs in the very same place need a direction in which to part.
  discs.forEach((disc, index) => {
    disc.x += Math.cos(index * GOLDEN_ANGLE) / 2;
    disc.y += Math.sin(index * GOLDEN_ANGLE) / 2;
  });
  for (let round = 0; round < ROUNDS; round++) {
    const grid = Map.groupBy(discs, keyOf);
    for (const [key, own] of grid) {
      // Half of the cells around, as the other half look this way.
      const around = [0, 1, 4095, 4096, 4097].flatMap((step) => grid.get(key + step) ?? []);
      own.forEach((disc, index) => {
        for (let other = index + 1; other < around.length; other++) part(disc, around[other]);
      });
    }
  }
  return discs;
}

function part(one, other) {
  const across = other.x - one.x;
  const down = other.y - one.y;
  const distance = Math.sqrt(across * across + down * down) || 1;
  const push = (one.radius + other.radius - distance) / distance / 2;
  if (push <= 0) return;
  one.x -= across * push;
  one.y -= down * push;
  other.x += across * push;
  other.y += down * push;
}
