// The panel that says all that is known of the selection, or of a search.

const section = (title, ...children) => [html('h3', {}, title), children];
const chipSection = (title, items, draw = linkTo) =>
  items.length > 0 && section(title, chips(items, draw));
const heading = (name, kind) => html('h2', {}, html('bdi', {}, name), ' ', faint(kind));

function quoteLine(line) {
  const text = program.lines[line - 1];
  return text && section(['Line ', lineLink(line)], html('code', {class: 'quote'}, colour(text.trim())));
}

function stepFigures(step) {
  const rate = (amount) => amount * step.launches / step.seconds;
  const isMeasured = step.seconds > 0;
  const hasRates = isMeasured && !step.dependsOnData;
  return html('div', {class: 'figures'},
    isMeasured && figure(formatSeconds(step.seconds), `${formatShare(step.share)} of the time`),
    isTimed && step.launches !== 1 && figure(formatCount(step.launches), 'launches a call'),
    figure(atLeast(step) + formatBytes(step.bytes),
      hasRates ? `${formatBytes(rate(step.bytes))}/s` : 'a launch'),
    figure(`${atLeast(step)}${formatCount(step.totalOperations)} ops`,
      hasRates ? `${formatCount(rate(step.totalOperations))} ops/s` : 'a launch'),
    step.kind === 'kernel' && figure(formatCount(step.blocks),
      program.target === 'cuda' ? `blocks of ${plural(step.threads, 'thread')}` : step.blocks === 1 ? 'task' : 'tasks'));
}

function usesTable(step) {
  const of = (cell) => (use) => cell(buffers[use.buffer]);
  const access = (use) => [use.isRead && 'reads', use.isWritten && 'writes'].filter(Boolean).join(', ');
  return table([
    {title: 'Name', cell: of(linkTo)},
    {title: 'Type', cell: of(typeOf)},
    {title: 'Access', cell: access},
    step.kind === 'kernel' && {title: 'In the code', cell: (use) => html('code', {}, use.parameter)},
    COLUMNS.bytes,
  ], step.uses);
}

// A variant may be several kernels.
function variantsTable(step) {
  const variants = new Map();
  for (const part of step.variants) addTo(variants, part.condition, part);
  return table([
    {title: 'Kernels', cell: (parts) => parts.map((part) => [linkTo(part), ' '])},
    {title: 'They run', cell: (parts) => html('code', {}, parts[0].condition)},
    {title: 'Here', cell: (parts) => parts[0].isChosen ? 'yes' : faint('no')},
  ], [...variants.values()], (parts) => parts.includes(step));
}

function codeListing(step) {
  const lines = program.code.get(step.name);
  const links = new Map(step.uses.map((use) => [use.parameter, buffers[use.buffer].key]));
  return section('Generated source', new Listing(plural(lines.length, 'line'), lines, {links}).element);
}

function describeLaunch(step) {
  const isKernel = step.kind === 'kernel';
  const twins = isKernel ? launches.filter((other) => other.name === step.name && other !== step) : [];
  const {type, bytes} = COLUMNS;
  return [
    heading(step.label, isKernel ? step.summary : 'library call'),
    step.isChosen ? stepFigures(step) : html('p', {}, 'This variant does not run at these sizes.'),
    step.dependsOnData && html('p', {class: 'faint'},
      'The data decides some loops or branches; each is counted as running once.'),
    step.parent >= 0 && html('p', {}, 'Run by the host, in a ', linkTo(steps[step.parent]), '.'),
    step.attributes && section(isKernel ? 'Schedule' : 'Arguments',
      html('code', {class: 'quote'}, step.attributes.replaceAll('; ', '\n'))),
    step.variants.length > 1 && section('Variants', variantsTable(step)),
    section('Buffers', usesTable(step)),
    step.arrays.length > 0 && section('Local arrays', table([type,
      {title: 'Space', cell: (array) => array.kind}, bytes,
      step.arrays.some((array) => array.reason) && COLUMNS.reason], step.arrays)),
    chipSection('Ops of the program', step.members, nodeChip),
    step.isChosen && chipSection('Operations of a launch',
      [...step.operations].sort((a, b) => b.value - a.value),
      ({name, value}) => html('span', {}, name, ' ', faint(formatCount(value)))),
    chipSection('The same code also runs as', twins),
    isKernel && codeListing(step),
  ];
}

function describeControl(step) {
  const {name, summary, time, share} = COLUMNS;
  const inner = launches.filter(({id}) => id > step.id && id <= step.last);
  return [
    heading(step.name, 'done by the host'),
    chipSection('Made for', [nodes[step.node]].filter(Boolean), nodeChip),
    html('p', {}, html('code', {}, step.attributes)),
    quoteLine(step.line),
    chipSection(step.kind === 'swap' ? 'Exchanges' : 'Reads', step.uses.map((use) => buffers[use.buffer])),
    inner.length > 0 && section('Launches', table([name, summary, COLUMNS.launches, time, share], inner)),
  ];
}

function describeBuffer(buffer) {
  const node = nodes[buffer.node];
  return [
    heading(buffer.label, `${buffer.kind} buffer`),
    html('div', {class: 'figures'}, figure(buffer.type, 'type'), figure(formatBytes(buffer.bytes), 'size')),
    section('Why it exists', html('p', {}, buffer.reason)),
    chipSection('Written by', buffer.writers),
    chipSection('Read by', buffer.readers),
    chipSection('Shares its memory with', buffer.tenants.filter((other) => other !== buffer)),
    node && node.op !== 'input' && chipSection('Made for', [node], nodeChip),
    quoteLine(buffer.line),
  ];
}

function fateOf(node) {
  if (node.op === 'input') return '';
  if (node.isConstant) return 'A constant: a literal in the code, or a buffer that is loaded once.';
  if (node.steps.some((step) => step.computes.has(node.id) || step.node === node.id)) return '';
  return node.movesData ? 'It runs no code of its own: it became the indices of its readers.'
    : 'No code stems from it: it was rewritten into other ops, folded, or not needed.';
}

function describeNode(node) {
  return [
    heading(node.op, node.name),
    html('p', {}, html('code', {}, node.type)),
    html('p', {}, html('code', {class: 'faint'}, node.attributes)),
    node.origin !== node.name && html('p', {}, html('bdi', {}, node.origin)),
    html('p', {}, fateOf(node)),
    quoteLine(node.line),
    chipSection('Runs in', node.steps),
    chipSection('Buffers made for it', buffers.filter((b) => b.isUsed && b.node === node.id)),
    chipSection('Operands', node.operands.map((id) => nodes[id]), nodeChip),
    chipSection('Users', node.users, nodeChip),
    chipSection('Rules that fired on it', node.rules, ruleChip),
  ];
}

const ruleChip = (rule) => link(rule.key, rule.name, faint(` in ${rule.stage.name}`));

function describeLine(line, ops) {
  return [
    heading(`Line ${line}`, program.file),
    quoteLine(line),
    chipSection('Ops', ops, nodeChip),
    chipSection('Runs in', [...new Set(ops.flatMap((node) => node.steps))]),
  ];
}

function describeProgram() {
  const {name, summary, bytes, operations, time, share, type, reason} = COLUMNS;
  const top = (items, value) => [...items].sort((a, b) => value(b) - value(a)).slice(0, 8);
  const scratch = buffers.filter((buffer) => buffer.kind === 'scratch' && buffer.isUsed);
  return [
    heading('Overview', ''),
    html('p', {class: 'faint'},
      'Each box is a kernel, with the ops that were fused into it; a dashed op runs no code of ' +
      'its own. Each pill is a buffer, dashed where it is drawn again. Click on anything.'),
    isTimed ? section('Slowest kernels', table([name, summary, time, share], top(launches, time.value)))
      : [section('Kernels that move the most',
        table([name, summary, bytes, operations], top(launches, bytes.value))),
      html('p', {class: 'faint'}, 'For times, pass --input or --random-inputs.')],
    scratch.length > 0 &&
      section('Largest scratch buffers', table([name, type, bytes, reason], top(scratch, bytes.value))),
  ];
}

function describe({step, buffer, line, ops}) {
  if (step) return isLaunch(step) ? describeLaunch(step) : describeControl(step);
  if (buffer) return describeBuffer(buffer);
  if (line) return describeLine(line, ops);
  return ops.length > 0 ? describeNode(ops[0]) : describeProgram();
}

// Every word must occur. Returns the results, and the keys to highlight.
function search(query) {
  const words = query.toLowerCase().split(/\s+/);
  const has = (...fields) => {
    const text = fields.join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const kernels = launches.filter((step) => has(step.label, step.attributes));
  const stores = buffers.filter((b) => b.isUsed && has(b.label, b.type, b.reason));
  const ops = nodes.filter((node) => has(node.op, node.name, node.origin, node.type));
  const rules = stages.flatMap((stage) => stage.rules).filter((rule) => has(rule.name));
  const lines = [...program.lines.keys()].filter((i) => has(program.lines[i]));
  const results = [
    chipSection('Kernels', kernels),
    chipSection('Buffers', stores),
    chipSection('Ops', ops, (node) => link(node.key, node.op, faint(` ${node.note}${node.line > 0 ? ` :${node.line}` : ''}`))),
    chipSection('Rules', rules, ruleChip),
    chipSection('Lines', lines, (i) => lineLink(i + 1)),
  ].filter(Boolean);
  return {
    results: [heading('Search', query), results.length > 0 ? results : html('p', {}, 'Nothing matches.')],
    keys: [...kernels, ...stores, ...ops, ...ops.flatMap((node) => node.steps)].map((item) => item.key),
  };
}
