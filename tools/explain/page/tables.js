// Sortable tables, and the two views that are one.

// A column has a `title` and a `cell`. With a `value` it sorts, as a number.
function table(columns, items, isSelected = () => false) {
  const page = 400;
  columns = columns.filter(Boolean);
  const style = (column) => column.value ? 'numeric' : undefined;
  const body = html('tbody');
  const draw = (rows, limit) => setChildren(body,
    rows.slice(0, limit).map((item) => html('tr', {class: isSelected(item) ? 'selected' : undefined},
      columns.map((column) => html('td', {class: style(column)}, column.cell(item))))),
    rows.length > limit && html('tr', {}, html('td', {colspan: columns.length},
      button(`${rows.length - limit} more`, () => draw(rows, 4 * limit)))));
  let order = items;
  const refresh = () => draw(order, Math.max(page, order.findIndex(isSelected) + 20));
  const sortBy = ({value}) => {
    order = value ? [...items].sort((a, b) => value(b) - value(a)) : items;
    refresh();
  };
  refresh();
  const titles = columns.map((column) =>
    html('th', {class: style(column), onclick: () => sortBy(column)}, column.title));
  return Object.assign(html('table', {}, html('thead', {}, html('tr', {}, titles)), body), {refresh});
}

function shareBar(share) {
  const bar = html('span', {class: 'share'}, formatShare(share));
  bar.style.background = `linear-gradient(to left, #e8590c55 ${100 * share}%, transparent 0)`;
  return bar;
}

const typeOf = (item) => html('code', {class: 'type', title: item.type}, clip(item.type, 24));
const linksTo = (items) => [
  items.slice(0, 3).map((item, i) => [i > 0 && ', ', linkTo(item)]),
  items.length > 3 && faint(` +${items.length - 3}`),
];

const COLUMNS = {
  name: {title: 'Name', cell: linkTo},
  type: {title: 'Type', cell: typeOf},
  line: {title: 'Line', cell: (item) => lineLink(item.line), value: (item) => -item.line},
  bytes: {title: 'Bytes', cell: (item) => formatBytes(item.bytes), value: (item) => item.bytes},
  reason: {title: 'Why it exists', cell: (buffer) => buffer.reason},
  summary: {title: 'Computes', cell: (step) => step.summary},
  operations: {
    title: 'Operations',
    cell: (step) => atLeast(step) + formatCount(step.totalOperations),
    value: (step) => step.totalOperations,
  },
  launches: isTimed &&
    {title: 'Launches', cell: (step) => formatCount(step.launches), value: (step) => step.launches},
  time: isTimed &&
    {title: 'Time', cell: (step) => formatSeconds(step.seconds), value: (step) => step.seconds},
  share: isTimed && {title: 'Share', cell: (step) => shareBar(step.share), value: (step) => step.share},
};

class TableView {
  constructor(columns, items) {
    this.keys = new Set();
    this.table = table(columns, items, (item) => this.keys.has(item.key));
    this.element = html('div', {class: 'scrolls'}, this.table);
  }

  show({keys}) {
    this.keys = new Set(keys);
    this.table.refresh();
    this.table.querySelector('.selected')?.scrollIntoView({block: 'nearest'});
  }
}

function kernelsView() {
  const {name, summary, line, bytes, operations, time, share} = COLUMNS;
  return new TableView([name, summary, line, bytes, operations, COLUMNS.launches, time, share], launches);
}

function buffersView() {
  const {name, type, bytes, reason, line} = COLUMNS;
  return new TableView([
    name, type, bytes, reason,
    {title: 'Written by', cell: (buffer) => linksTo(buffer.writers)},
    {title: 'Read by', cell: (buffer) => linksTo(buffer.readers)},
    line,
  ], buffers.filter((buffer) => buffer.isUsed));
}
