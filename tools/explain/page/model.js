// The compiler's record, with the cross-references that the views need.

const program = JSON.parse(document.getElementById('data').textContent);
const {nodes, steps, buffers, stages} = program;
const isTimed = program.callSeconds > 0;
const isLaunch = (step) => step.kind === 'kernel' || step.kind === 'library';
const launches = steps.filter((step) => step.isChosen && isLaunch(step));
const kernelSeconds = sum(launches, (step) => step.seconds);
const nodesOfLine = new Map();

async function unpack(text) {
  if (typeof text === 'string') return text;
  const bytes = Uint8Array.from(atob(text.deflated), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Response(stream).text();
}

const linesOf = (text) => text.replace(/\n$/, '').split('\n');

function indexNodes() {
  nodes.forEach((node, id) => {
    Object.assign(node, {id, key: `node=${id}`, users: [], steps: [], rules: []});
    node.label = node.op === 'input' ? node.name : node.op;
    // A JSON node's name, or the line of Python behind an op from JAX.
    node.note = node.name || node.origin.replace(/^.* at (.*\/)?/, '');
    for (const operand of new Set(node.operands)) nodes[operand].users.push(node);
    if (node.line > 0) addTo(nodesOfLine, node.line, node);
  });
  stages.forEach((stage, id) => {
    stage.id = id;
    for (const rule of stage.rules) {
      rule.stage = stage;
      rule.key = `view=passes&stage=${id}&rule=${encodeURIComponent(rule.name)}`;
      for (const node of rule.nodes) nodes[node].rules.push(rule);
    }
  });
}

// A kernel also shows ops that left no arithmetic in any kernel: those whose
// moves became its indices, and those between its own ops that rules replaced.
function membersOf(step, isComputed) {
  const deepest = 8;
  const near = new Set(step.nodes);
  let edge = step.nodes;
  for (let depth = 0; depth < deepest; ++depth) {
    edge = edge.flatMap((id) => nodes[id].operands).filter((id) =>
      !isComputed.has(id) && !nodes[id].isConstant && !near.has(id) && near.add(id));
  }
  const candidates = [...near].sort((a, b) => a - b).map((id) => nodes[id]);
  const members = new Set(step.nodes);
  for (const {id, operands} of candidates) {
    if (operands.some((operand) => members.has(operand))) members.add(id);
  }
  for (const {id, movesData, users} of [...candidates].reverse()) {
    if (movesData && users.some((user) => members.has(user.id))) members.add(id);
  }
  return candidates.filter(({id}) => members.has(id));
}

function indexSteps() {
  const isComputed = new Set(steps.flatMap((step) => isLaunch(step) ? step.nodes : [step.node]));
  const families = new Map();
  const namesakes = new Map();
  for (const step of launches) addTo(namesakes, step.name, step);
  steps.forEach((step, id) => {
    Object.assign(step, {id, key: `step=${id}`, label: step.name, children: [], last: id});
    step.computes = new Set(step.nodes);
    step.members = membersOf(step, isComputed);
    step.totalOperations = sum(step.operations, (entry) => entry.value);
    step.share = kernelSeconds > 0 ? step.seconds / kernelSeconds : 0;
    if (step.family >= 0) addTo(families, step.family, step);
    step.variants = families.get(step.family) ?? [];
    if (!step.isChosen) return;
    steps[step.parent]?.children.push(step);
    for (let outer = steps[step.parent]; outer; outer = steps[outer.parent]) outer.last = id;
    for (const node of step.members) node.steps.push(step);
    if (step.kind === 'control') nodes[step.node]?.steps.push(step);
  });
  for (const twins of namesakes.values()) {
    if (twins.length > 1) twins.forEach((step, i) => step.label += `#${i + 1}`);
  }
}

function indexBuffers() {
  const slots = new Map();
  buffers.forEach((buffer, id) => {
    Object.assign(buffer, {id, key: `buffer=${id}`, label: buffer.name || `tmp${id}`});
    Object.assign(buffer, {readers: [], writers: [], first: Infinity, last: -1});
    buffer.line = nodes[buffer.node]?.line ?? 0;
  });
  for (const step of steps.filter((step) => step.isChosen)) {
    for (const use of step.uses) {
      const buffer = buffers[use.buffer];
      if (use.isRead) buffer.readers.push(step);
      if (use.isWritten) buffer.writers.push(step);
      buffer.first = Math.min(buffer.first, step.id);
      buffer.last = step.id;
    }
  }
  for (const buffer of buffers) {
    buffer.isUsed = buffer.kind !== 'scratch' || buffer.last >= 0;
    if (buffer.isUsed && buffer.slot >= 0) addTo(slots, buffer.slot, buffer);
    buffer.tenants = slots.get(buffer.slot) ?? [];
  }
  program.scratchBytes = sum([...slots.values()], (tenants) => greatest(tenants, (b) => b.bytes));
}

async function loadProgram() {
  indexNodes();
  indexSteps();
  indexBuffers();
  program.lines = linesOf(await unpack(program.source));
  program.code = new Map();
  for (const text of (await unpack(program.kernelSources)).split('\f').slice(1)) {
    const [name, ...lines] = linesOf(text);
    program.code.set(name, lines);
  }
}

// Which part of its loop or branch a step is in.
function roleOf(step) {
  const owner = steps[step.parent]?.name;
  if (owner === 'while') return step.region === 0 ? 'condition' : '';
  return owner === 'case' ? `branch ${step.region}` : '';
}

const atLeast = (step) => step.dependsOnData ? '≥ ' : '';
const linkTo = (item) => link(item.key, item.label);
const lineLink = (line) => line > 0 && program.source !== '' && link(`view=source&line=${line}`, line);
const nodeChip = (node) => link(node.key, node.label, node.line > 0 && faint(` :${node.line}`));
