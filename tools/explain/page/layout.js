// Lays a directed acyclic graph out in rows, from top to bottom.
//
// Boxes have a width and a height, and come before all those that they lead to.
// Each gets an x and a y, for its top left corner, and each edge gets a path.

function layOut(boxes, edges, gapX, gapY) {
  const rows = splitIntoRows(boxes, edges);
  orderRows(rows);
  placeAcross(rows, gapX);
  let height = 0;
  for (const row of rows) {
    const rowHeight = greatest(row, (box) => box.height);
    for (const box of row) {
      if (box.isBend) box.height = rowHeight;
      // A source sits just above its reader; all else just below what it reads.
      box.y = box.above.length > 0 ? height : height + rowHeight - box.height;
      box.rowTop = height;
      box.rowBottom = height + rowHeight;
    }
    height += rowHeight + gapY;
  }
  const all = rows.flat();
  const left = -greatest(all, (box) => box.width / 2 - box.centre, -Infinity);
  for (const box of all) {
    box.centre -= left;
    box.x = box.centre - box.width / 2;
  }
  routeEdges(edges);
  return {width: greatest(all, (box) => box.x + box.width), height: Math.max(height - gapY, 0)};
}

// Many independent boxes wrap into several rows.
function assignRows(boxes, edges) {
  const widest = Math.max(8, Math.ceil(Math.sqrt(boxes.length)));
  const filled = new Map();
  const take = (box, row, direction) => {
    while (filled.get(row) >= widest) row += direction;
    filled.set(row, (filled.get(row) ?? 0) + 1);
    box.row = row;
  };
  for (const box of boxes) Object.assign(box, {sources: [], targets: [], row: -1});
  for (const {from, to} of edges) {
    from.targets.push(to);
    to.sources.push(from);
  }
  const hangs = (box) => box.sources.length === 0 && box.targets.length > 0;
  for (const box of boxes) {
    if (!hangs(box)) take(box, greatest(box.sources, (source) => source.row + 1), 1);
  }
  for (const box of boxes.filter(hangs)) {
    take(box, -greatest(box.targets, (target) => 1 - target.row, -Infinity), -1);
  }
  const rank = new Map([...filled.keys()].sort((a, b) => a - b).map((row, i) => [row, i]));
  for (const box of boxes) box.row = rank.get(box.row);
  return rank.size;
}

// An edge gets a bend in each row that it crosses, unless those are very many.
// The edges from one box share their bends.
function splitIntoRows(boxes, edges) {
  const mostBends = 60;
  const rows = Array.from({length: assignRows(boxes, edges)}, () => []);
  const add = (box) => {
    rows[box.row].push(Object.assign(box, {above: [], below: [], bends: []}));
    return box;
  };
  const join = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  boxes.forEach(add);
  for (const edge of edges) {
    const {from, to} = edge;
    const crossed = to.row - from.row - 1;
    edge.isFar = crossed > mostBends;
    edge.bends = [];
    if (edge.isFar) continue;
    while (from.bends.length < crossed) {
      const bend = add({isBend: true, width: 0, height: 0, row: from.row + from.bends.length + 1});
      join(from.bends.at(-1) ?? from, bend);
      from.bends.push(bend);
    }
    edge.bends = from.bends.slice(0, crossed);
    join(edge.bends.at(-1) ?? from, to);
  }
  return rows;
}

function sweep(rows, count, visit) {
  for (let i = 0; i < count; ++i) {
    const down = i % 2 === 0;
    for (const row of down ? rows : [...rows].reverse()) visit(row, down ? 'above' : 'below');
  }
}

// Sorting by the neighbours' mean place undoes most crossings.
function orderRows(rows) {
  const number = (row) => row.forEach((box, i) => box.place = (i + 0.5) / row.length);
  rows.forEach(number);
  sweep(rows, 6, (row, side) => {
    for (const box of row) {
      if (box[side].length > 0) box.place = sum(box[side], (n) => n.place) / box[side].length;
    }
    number(row.sort((a, b) => a.place - b.place));
  });
}

// Each row comes as near to its neighbours as its order allows, in least
// squares: runs of boxes that would overlap are pooled, and move as one.
function placeRow(row, gap, wantedCentre) {
  const pools = [];
  let offset = 0;
  for (const box of row) {
    const room = box.width + (box.isBend ? gap / 2 : gap);
    box.offset = offset + room / 2;
    offset += room;
    const pool = {total: wantedCentre(box) - box.offset, count: 1};
    while (pools.length > 0 && pools.at(-1).total / pools.at(-1).count > pool.total / pool.count) {
      const {total, count} = pools.pop();
      pool.total += total;
      pool.count += count;
    }
    pools.push(pool);
  }
  let next = 0;
  for (const {total, count} of pools) {
    for (const box of row.slice(next, next += count)) box.centre = total / count + box.offset;
  }
}

function placeAcross(rows, gap) {
  const mean = (list) => sum(list, (box) => box.centre) / list.length;
  for (const row of rows) placeRow(row, gap, () => 0);
  // Without the slight pull to the middle, a long chain would drift sideways.
  sweep(rows, 12, (row) => placeRow(row, gap, (box) => {
    const neighbours = [...box.above, ...box.below];
    return neighbours.length > 0 ? 0.99 * mean(neighbours) : box.centre;
  }));
}

// Edges meet a box at the point nearest to where they come from.
function routeEdges(edges) {
  const meet = (box, x) => {
    const reach = Math.max(box.width / 2 - 16, 0) * 0.8;
    return Math.min(Math.max(x, box.centre - reach), box.centre + reach);
  };
  for (const edge of edges) {
    const {from, to, bends} = edge;
    let x = meet(from, (bends[0] ?? to).centre);
    let y = from.rowBottom;
    let path = `M${x | 0} ${from.y + from.height}V${y}`;
    const descend = (nextX, top, bottom) => {
      const middle = (y + top) / 2;
      path += `C${x | 0} ${middle} ${nextX | 0} ${middle} ${nextX | 0} ${top}V${bottom}`;
      [x, y] = [nextX, bottom];
    };
    for (const bend of bends) descend(bend.centre, bend.rowTop, bend.rowBottom);
    descend(meet(to, x), to.rowTop - 5, to.y);
    edge.path = path;
  }
}
