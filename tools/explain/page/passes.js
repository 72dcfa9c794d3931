// The IR before and after each pass, and the rules that fired in it.

// For each line, whether `others` lacks it. Values are renumbered by every
// change, so their numbers don't count.
function changedLines(lines, others) {
  const essence = (line) => line.replace(/%\d+/g, '%').trim();
  const left = new Map();
  for (const line of others.map(essence)) left.set(line, (left.get(line) ?? 0) + 1);
  return lines.map(essence).map((line) => {
    const count = left.get(line) ?? 0;
    left.set(line, count - 1);
    return count <= 0;
  });
}

async function textAfter(id) {
  while (stages[id].text === '') --id;
  return linesOf(await unpack(stages[id].text));
}

class PassesView {
  constructor() {
    this.list = html('div', {class: 'scrolls'});
    this.summary = html('div', {class: 'summary'});
    this.sides = html('div', {class: 'sides'});
    this.element = html('div', {class: 'passes'},
      this.list, html('div', {class: 'pass'}, this.summary, this.sides));
  }

  entry(stage) {
    const style = `stage ${stage.text ? '' : 'unchanged'} ${stage === this.stage ? 'selected' : ''}`;
    return html('a', {class: style, href: `#view=passes&stage=${stage.id}`},
      html('span', {}, stage.name), faint(stage.text ? plural(stage.ops, 'op') : 'no change'));
  }

  describe(stage, ruleName) {
    const rule = stage.rules.find(({name}) => name === ruleName);
    const facts = [
      stage.id > 0 ? `${stages[stage.id - 1].ops} → ${plural(stage.ops, 'op')}` : 'as it was read',
      stage.seconds > 0 && formatSeconds(stage.seconds),
      stage.id > 0 && stage.rules.length === 0 && 'no rule fired',
    ];
    return [
      heading(stage.name, facts.filter(Boolean).join(' · ')),
      chips([...stage.rules].sort((a, b) => b.count - a.count),
        (each) => link(each.key, each.name, faint(` ×${each.count}`))),
      rule && chipSection(`${rule.name} fired on`, rule.nodes.map((id) => nodes[id]),
        (node) => link(`view=source&${node.key}`, node.label, node.line > 0 && faint(` :${node.line}`))),
    ];
  }

  side(title, lines, others, style) {
    const changed = changedLines(lines, others);
    const next = () => listing.goToNext((i) => changed[i] && !changed[i - 1]);
    const listing = new Listing(title, lines, {
      styleOf: (i) => changed[i] ? style : '',
      tools: changed.includes(true) && button('Next change', next),
    });
    this.sides.append(listing.element);
    next();
  }

  async show(selection, address) {
    const stage = stages[address.get('stage')] ?? this.stage ?? stages[0];
    const isNew = stage !== this.stage;
    this.stage = stage;
    setChildren(this.list, stages.map((each) => this.entry(each)));
    setChildren(this.summary, this.describe(stage, address.get('rule')));
    if (!isNew) return;
    const after = await textAfter(stage.id);
    const before = stage.id > 0 && stage.text ? await textAfter(stage.id - 1) : after;
    if (stage !== this.stage) return;
    this.sides.replaceChildren();
    if (before !== after) this.side('Before', before, after, 'removed');
    this.side(stage.id > 0 ? 'After' : 'The program', after, before, 'added');
  }
}
