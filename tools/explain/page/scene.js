// What the picture holds: buffers, the kernels between them with their ops, and
// frames for loops and branches. Each box can draw itself.

const textWidth = (() => {
  const context = document.createElement('canvas').getContext('2d');
  context.font = getComputedStyle(document.documentElement).getPropertyValue('--mono');
  const known = new Map();
  return (text) => {
    if (!known.has(text)) known.set(text, Math.ceil(context.measureText(text).width));
    return known.get(text);
  };
})();

class Scene {
  // `isOpen` says which steps show their insides.
  constructor(isOpen) {
    this.isOpen = isOpen;
    this.elements = new Map();  // By the key of what they show or touch.
    this.root = this.level(steps.filter((step) => step.isChosen && step.parent < 0));
  }

  graph(boxes, edges, gapX, gapY) {
    const size = layOut(boxes, edges, gapX, gapY);
    const drawEdge = ({from, to, path, isFar}) => {
      const line = svg('path', {d: path, class: isFar ? 'edge far' : 'edge'});
      for (const end of [from, to]) addTo(this.elements, end.key, line);
      return line;
    };
    const drawBox = (box) => {
      const group = svg('g', {
        class: box.style, transform: `translate(${box.x | 0} ${box.y})`, 'data-link': box.key,
      }, svg('rect', {class: 'shape', width: box.width, height: box.height, rx: box.radius}),
      box.draw());
      addTo(this.elements, box.key, group);
      return group;
    };
    return {...size, draw: () => [edges.map(drawEdge), boxes.map(drawBox)]};
  }

  pill(key, style, radius, title, note, tooltip) {
    const width = textWidth(note ? `${title} ${note}` : title) + 16;
    const draw = () => [
      svg('title', {}, tooltip),
      svg('text', {x: 8, y: 11}, title),
      note && svg('text', {class: 'faint', x: width - 8, y: 11, 'text-anchor': 'end'}, note),
    ];
    return {key, style, radius, width, height: 22, draw};
  }

  buffer(buffer, isAgain) {
    return this.pill(buffer.key, `buffer ${buffer.kind} ${isAgain ? 'again' : ''}`, 11,
      clipStart(buffer.label, 24), clip(buffer.type, 30),
      `${buffer.label}, ${formatBytes(buffer.bytes)}: ${buffer.reason}`);
  }

  // Broadcasts and reshapes are so many that edges pass through them.
  ops(step) {
    const boxes = [];
    const edges = [];
    const standsFor = new Map();
    for (const node of step.members) {
      const sources = new Set(node.operands.flatMap((id) => standsFor.get(id) ?? []));
      const computes = step.computes.has(node.id);
      if (!computes && (node.op === 'broadcast_in_dim' || node.op === 'reshape')) {
        standsFor.set(node.id, [...sources]);
        continue;
      }
      const to = this.pill(node.key, computes && !node.movesData ? 'op' : 'op free', 4,
        node.op, clipStart(node.note, 20), `${node.type}${node.line > 0 ? `, line ${node.line}` : ''}\n${node.origin}`);
      boxes.push(to);
      standsFor.set(node.id, [to]);
      for (const from of sources) edges.push({from, to});
    }
    return this.graph(boxes, edges, 10, 16);
  }

  captionsOf(step, isOpen) {
    if (step.kind === 'control') {
      return [[clip(step.attributes, 40), plural(step.children.filter(isLaunch).length, 'kernel')]
        .filter(Boolean).join(' · ')];
    }
    const work = `${formatBytes(step.bytes)} · ${atLeast(step)}${formatCount(step.totalOperations)} ops`;
    return isOpen ? [work] : [work, clip(step.summary, 48)];
  }

  step(step) {
    const isControl = step.kind === 'control';
    const canOpen = (isControl ? step.children : step.members).length > 0;
    const isOpen = canOpen && this.isOpen(step);
    const inside = isOpen && (isControl ? this.level(step.children) : this.ops(step));
    const captions = this.captionsOf(step, isOpen);
    const note = [roleOf(step), step.launches > 0 && formatSeconds(step.seconds),
      step.launches > 1 && `in ${formatCount(step.launches)} runs`].filter(Boolean).join(' ');
    const top = 28 + 16 * captions.length;
    const width = 24 + greatest([`▾ ${step.label}  ${note}`, ...captions], textWidth, inside.width ?? 0);
    const draw = () => [
      step.share > 0 && svg('rect', {class: 'heat', x: 4, y: 1, height: 3, width: (width - 8) * step.share}),
      svg('text', {class: 'name', x: canOpen ? 26 : 12, y: 16}, step.label),
      svg('text', {x: width - 12, y: 16, 'text-anchor': 'end'}, note),
      captions.map((text, i) => svg('text', {class: 'faint', x: 12, y: 32 + 16 * i}, text)),
      canOpen && svg('g', {'data-fold': step.id},
        svg('rect', {class: 'handle', width: 26, height: 28}),
        svg('text', {class: 'faint', x: 12, y: 16}, isOpen ? '▾' : '▸')),
      inside && svg('g', {transform: `translate(${(width - inside.width) / 2 | 0} ${top + 2})`}, inside.draw()),
    ];
    const height = top + (inside ? inside.height + 14 : 0);
    return {key: step.key, style: step.kind, radius: 7, width, height, draw};
  }

  // Of a loop or branch, only the uses that show from outside.
  usesOf(step) {
    if (step.kind !== 'control') return step.uses;
    const written = new Map();
    for (const inner of steps.slice(step.id, step.last + 1).filter((s) => s.isChosen)) {
      for (const {buffer, isWritten} of inner.uses) {
        written.set(buffer, written.get(buffer) || isWritten || inner.kind === 'swap');
      }
    }
    return [...written].map(([id, isWritten]) => {
      const {kind, first, last} = buffers[id];
      return {
        buffer: id,
        isRead: first < step.id || (kind !== 'scratch' && kind !== 'output'),
        isWritten: isWritten && (last > step.last || kind !== 'scratch'),
      };
    });
  }

  // Each write makes a new pill. So does a read that is far from the last one.
  level(members) {
    const farthest = 20;
    const boxes = [];
    const edges = [];
    const latest = new Map();
    members.forEach((step, position) => {
      if (step.kind === 'swap') {
        const [a, b] = step.uses.map((use) => use.buffer);
        const [first, second] = [latest.get(a), latest.get(b)];
        latest.set(a, second).set(b, first);
        return;
      }
      const addPill = (id, isAgain) => {
        const pill = {...this.buffer(buffers[id], isAgain), position};
        boxes.push(pill);
        latest.set(id, pill);
        return pill;
      };
      const box = this.step(step);
      const uses = this.usesOf(step);
      for (const {buffer: id, isRead, isWritten} of uses) {
        let from = latest.get(id);
        const comesFromBefore = buffers[id].first < step.id || step.parent >= 0;
        const isOwnWrite = isWritten && !comesFromBefore && buffers[id].kind !== 'global';
        if (!from && (!isRead || isOwnWrite)) continue;
        if (!from || position - from.position > farthest) from = addPill(id, comesFromBefore);
        edges.push({from, to: box});
      }
      boxes.push(box);
      for (const use of uses) {
        if (use.isWritten) edges.push({from: box, to: addPill(use.buffer, false)});
      }
    });
    return this.graph(boxes, edges, 22, 24);
  }
}
