// Ties the views together. The address holds the view and the selection, as in
// #view=source&step=3, so that links and the back button work.

const VIEWS = new Map([
  ['graph', () => new PictureView()],
  ['kernels', kernelsView],
  ['buffers', buffersView],
  ['passes', () => new PassesView()],
  ['source', () => new SourceView()],
]);
const views = new Map();
const inspector = document.getElementById('inspector');
const searchBox = document.getElementById('search');
let currentView = 'graph';

// What is selected, and the keys and source lines that light up with it.
function selectionOf(address) {
  const step = steps[parseInt(address.get('step'))];
  const buffer = buffers[parseInt(address.get('buffer'))];
  const node = nodes[parseInt(address.get('node'))];
  const line = parseInt(address.get('line'));
  const ops = node ? [node] : nodesOfLine.get(line) ?? [];
  const inputs = buffers.filter((b) => b.kind === 'input' && b.node === node?.id);
  const items = [step, buffer, ...ops, ...inputs, ...ops.flatMap((op) => op.steps)].filter(Boolean);
  const lines = step?.members.length > 0 ? step.members.map((member) => member.line)
    : [line || items[0]?.line];
  return {
    step, buffer, line, ops,
    key: line ? `line=${line}` : items[0]?.key ?? 'none',
    keys: items.map((item) => item.key),
    lines: lines.filter((number) => number > 0 && number <= program.lines.length),
  };
}

function viewNamed(name) {
  if (!views.has(name)) {
    views.set(name, VIEWS.get(name)());
    document.getElementById('views').append(views.get(name).element);
  }
  return views.get(name);
}

function follow() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (VIEWS.has(address.get('view'))) currentView = address.get('view');
  else if (currentView === 'passes') currentView = 'graph';
  address.set('view', currentView);
  history.replaceState(null, '', `#${address}`);
  const selection = selectionOf(address);
  setChildren(document.getElementById('tabs'), [...VIEWS.keys()].map((name) =>
    html('a', {href: `#view=${name}&${selection.key}`, class: name === currentView ? 'current' : undefined},
      name[0].toUpperCase() + name.slice(1))));
  inspector.hidden = currentView === 'passes';
  setChildren(inspector, describe(selection)).scrollTop = 0;
  const view = viewNamed(currentView);
  for (const other of views.values()) other.element.hidden = other !== view;
  view.show(selection, address);
}

function showSearch() {
  const query = searchBox.value.trim();
  const {results, keys} = query ? search(query) : {keys: []};
  views.get('graph')?.mark('found', keys);
  if (!query) return follow();
  inspector.hidden = false;
  setChildren(inspector, results);
}

function showHeader() {
  document.title = `${program.file} · graft explain`;
  document.getElementById('file').textContent = program.file;
  const count = (kind) => launches.filter((step) => step.kind === kind).length;
  const sizes = program.sizes.map(({name, value}) => `${name} = ${value}`).join(', ');
  setChildren(document.getElementById('figures'),
    figure(program.target, program.device || 'target'),
    sizes && figure(clip(sizes, 60), `sizes, ${program.sizesFrom}`),
    figure(nodes.filter((node) => node.op !== 'input').length.toLocaleString('en'), 'program ops'),
    figure(count('kernel'), count('kernel') === 1 ? 'kernel' : 'kernels'),
    count('library') > 0 && figure(count('library'), 'library calls'),
    figure(formatBytes(program.scratchBytes), 'scratch memory'),
    isTimed && figure(formatSeconds(program.callSeconds), 'a call'));
}

loadProgram().then(() => {
  showHeader();
  addEventListener('hashchange', follow);
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target.tagName === 'INPUT') return;
    event.preventDefault();
    searchBox.select();
  });
  searchBox.addEventListener('input', showSearch);
  searchBox.addEventListener('focus', () => searchBox.value && showSearch());
  follow();
}).catch((error) => {
  setChildren(inspector, heading('This page could not be shown', ''), String(error));
  throw error;
});
