// Numbered lines with colours, folding and a search. Only the rows in sight
// exist, so the length of a text does not matter.

const TOKENS = new RegExp([
  /(?<comment>\/\/.*)/,
  /(?<string>"(?:[^"\\]|\\.)*")/,
  /(?<value>[%@][\w.]+)/,
  /(?<keyword>\b(?:func|return|loop|for|parallel|when|kernel|while|repeat|case|if|else|const|static|void|extern)\b)/,
  /(?<number>\b\d[\w.]*)/,
  /(?<word>\w+)/,
].map((part) => part.source).join('|'), 'g');

// `links` maps words to the keys that they lead to.
function colour(line, links) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(TOKENS)) {
    const [text] = match;
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    if (kind === 'word' && !links?.has(text)) continue;
    parts.push(line.slice(end, match.index),
      kind === 'word' ? link(links.get(text), text) : html('span', {class: kind}, text));
    end = match.index + text.length;
  }
  return [parts, line.slice(end)];
}

class Listing {
  static ROW_HEIGHT = 18;

  // The options are `links`; `styleOf` and `tagsOf`, of a line's index; and
  // `tools`, for the toolbar.
  constructor(title, lines, options = {}) {
    Object.assign(this, {lines, folded: new Set(), current: -1, query: ''}, options);
    this.sheet = html('div', {class: 'sheet'});
    this.sheet.style.width = `${greatest(lines, (line) => line.length) + 28}ch`;
    this.scroller = html('div', {class: 'scrolls', onscroll: () => this.draw()}, this.sheet);
    this.count = faint();
    const finder = html('input', {
      type: 'search', placeholder: 'Find', 'aria-label': 'Find',
      oninput: () => this.find(finder.value),
      onkeydown: (event) => event.key === 'Enter' && this.goToNext((i) => this.matches(i)),
    });
    this.element = html('div', {class: 'listing'},
      html('div', {class: 'toolbar'}, faint(title), this.count, finder, options.tools,
        button('Fold', () => this.foldAll(), 'Fold or unfold the inner blocks')),
      this.scroller);
    this.refold();
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  indentOf(i) {
    return this.lines[i].search(/\S|$/);
  }

  opens(i) {
    return /[{[]$/.test(this.lines[i]);
  }

  foldAll() {
    const inner = [...this.lines.keys()].filter((i) => this.opens(i) && this.indentOf(i) > 0);
    this.folded = new Set(this.folded.size > 0 ? [] : inner);
    this.refold();
  }

  refold() {
    this.shown = [];
    for (let i = 0; i < this.lines.length; ++i) {
      this.shown.push(i);
      if (!this.folded.has(i)) continue;
      const indent = this.indentOf(i);
      while (i + 1 < this.lines.length && this.indentOf(i + 1) > indent) ++i;
    }
    this.sheet.style.height = `${this.shown.length * Listing.ROW_HEIGHT}px`;
    this.draw();
  }

  matches(i) {
    return this.query !== '' && this.lines[i].toLowerCase().includes(this.query);
  }

  find(query) {
    this.query = query.toLowerCase();
    const count = sum([...this.lines.keys()], (i) => this.matches(i));
    this.count.textContent = query ? plural(count, 'line') : '';
    this.current = -1;
    this.goToNext((i) => this.matches(i));
    this.draw();
  }

  goToNext(isWanted) {
    for (let step = 1; step <= this.lines.length; ++step) {
      const i = (this.current + step) % this.lines.length;
      if (isWanted(i)) return this.goTo(i);
    }
  }

  goTo(i) {
    this.current = i;
    if (!this.shown.includes(i)) {
      this.folded.clear();
      this.refold();
    }
    const {scrollTop, clientHeight} = this.scroller;
    const top = this.shown.indexOf(i) * Listing.ROW_HEIGHT;
    if (top < scrollTop || top > scrollTop + clientHeight - 3 * Listing.ROW_HEIGHT) {
      this.scroller.scrollTop = top - clientHeight / 3;
    }
    this.draw();
  }

  row(i) {
    const toggle = () => {
      if (!this.folded.delete(i) && this.opens(i)) this.folded.add(i);
      this.refold();
    };
    const arrow = this.folded.has(i) ? '▸' : '▾';
    return html('div', {class: `row ${this.matches(i) ? 'found' : this.styleOf?.(i) ?? ''}`},
      this.tagsOf ? html('a', {class: 'gutter', href: `#line=${i + 1}`}, i + 1)
        : html('span', {class: 'gutter'}, i + 1),
      html('span', {class: 'fold', onclick: toggle}, this.opens(i) && arrow),
      this.tagsOf && html('span', {class: 'tags'}, this.tagsOf(i)),
      colour(this.lines[i], this.links));
  }

  draw() {
    const {scrollTop, clientHeight} = this.scroller;
    const first = Math.floor(scrollTop / Listing.ROW_HEIGHT);
    const rows = this.shown.slice(first, first + clientHeight / Listing.ROW_HEIGHT + 2);
    this.sheet.style.paddingTop = `${first * Listing.ROW_HEIGHT}px`;
    setChildren(this.sheet, rows.map((i) => this.row(i)));
  }
}

// The user's file, with the kernels that each line went into.
class SourceView {
  constructor() {
    this.selected = new Set();
    this.listing = new Listing(program.file, program.lines, {
      styleOf: (i) => this.selected.has(i + 1) ? 'selected' : '',
      tagsOf: (i) => {
        const all = [...new Set(nodesOfLine.get(i + 1)?.flatMap((node) => node.steps))];
        return all.length > 0 &&
          [linkTo(all[0]), all.length > 1 && link(`line=${i + 1}`, faint(` +${all.length - 1}`))];
      },
    });
    this.element = this.listing.element;
  }

  show({lines}) {
    this.selected = new Set(lines);
    if (lines.length > 0) this.listing.goTo(lines[0] - 1);
    this.listing.draw();
  }
}
