// The view that shows the scene: folding, zoom, panning and highlights.

class PictureView {
  constructor() {
    // Small kernels start open, unless there are very many ops in all.
    const isSmall = sum(launches, (step) => step.members.length) <= 600;
    this.opened = new Set(steps.filter((step) =>
      step.kind === 'control' || (isSmall && step.members.length <= 80)));
    this.marks = {selected: [], found: []};
    this.canvas = html('div', {
      class: 'canvas',
      onclick: (event) => this.click(event),
      onpointerdown: () => this.dragged = 0,
      onpointermove: (event) => this.drag(event),
      onwheel: (event) => this.wheel(event),
    });
    const openOnly = (list) => () => {
      this.opened = new Set(list);
      this.draw();
      this.fit();
    };
    this.element = html('div', {class: 'picture'},
      html('div', {class: 'toolbar'},
        faint('Drag to move; Ctrl and the wheel to zoom.'),
        button('Fold all', openOnly(steps.filter((step) => step.kind === 'control'))),
        button('Unfold all', openOnly(steps)),
        button('−', () => this.zoomTo(this.zoom / 1.3), 'Zoom out'),
        button('+', () => this.zoomTo(this.zoom * 1.3), 'Zoom in'),
        button('Fit', () => this.fit(0, this.canvas.clientHeight / this.height))),
      this.canvas);
  }

  draw() {
    const margin = 20;
    this.scene = new Scene((step) => this.opened.has(step));
    const {width, height, draw} = this.scene.root;
    [this.width, this.height] = [width + 2 * margin, height + 2 * margin];
    this.image = svg('svg', {viewBox: `${-margin} ${-margin} ${this.width} ${this.height}`},
      svg('marker', {
        id: 'arrow', viewBox: '0 0 6 6', refX: 6, refY: 3, orient: 90,
        markerWidth: 6, markerHeight: 6, markerUnits: 'userSpaceOnUse',
      }, svg('path', {d: 'M0 0L6 3L0 6z'})),
      draw());
    this.resize(this.zoom ?? 1);
    setChildren(this.canvas, this.image, height === 0 && html('p', {}, 'This program launches nothing.'));
    for (const [style, keys] of Object.entries(this.marks)) this.mark(style, keys);
  }

  resize(zoom) {
    this.zoom = zoom;
    this.image.setAttribute('width', this.width * zoom);
    this.image.setAttribute('height', this.height * zoom);
  }

  fit(least = 0.7, most = 1) {
    this.resize(Math.max(least, Math.min(most, 1, (this.canvas.clientWidth - 16) / this.width)));
    const first = this.boundsOf(launches[0]?.key);
    if (first) this.centreAcross(first);
  }

  centreAcross(bounds) {
    const frame = this.canvas.getBoundingClientRect();
    this.canvas.scrollBy(bounds.x - frame.x - (frame.width - bounds.width) / 2, 0);
  }

  // The point of the picture at (x, y) in the window stays there.
  zoomTo(zoom, x, y) {
    const frame = this.canvas.getBoundingClientRect();
    [x, y] = [x ?? frame.x + frame.width / 2, y ?? frame.y + frame.height / 2];
    const before = this.image.getBoundingClientRect();
    this.resize(Math.min(Math.max(zoom, 0.005), 3));
    const after = this.image.getBoundingClientRect();
    this.canvas.scrollBy(after.x + (x - before.x) * after.width / before.width - x,
      after.y + (y - before.y) * after.height / before.height - y);
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomTo(this.zoom * Math.exp(-event.deltaY / 400), event.clientX, event.clientY);
  }

  drag(event) {
    if (event.buttons !== 1 || event.pointerType !== 'mouse') return;
    this.dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    this.canvas.scrollBy(-event.movementX, -event.movementY);
  }

  click(event) {
    if (this.dragged > 4) return;
    const target = event.target.closest('[data-fold], [data-link]');
    if (target?.dataset.fold) return this.toggle(steps[target.dataset.fold]);
    this.clicked = target?.dataset.link;
    location.hash = this.clicked ?? 'view=graph&none';
  }

  toggle(step) {
    const before = this.boundsOf(step.key);
    if (!this.opened.delete(step)) this.opened.add(step);
    this.draw();
    const after = this.boundsOf(step.key);
    this.canvas.scrollBy(after.x - before.x, after.y - before.y);
  }

  boundsOf(key) {
    return this.scene.elements.get(key)?.find((element) => element.tagName === 'g')
      ?.getBoundingClientRect();
  }

  mark(style, keys) {
    this.marks[style] = keys;
    if (!this.scene) return;
    for (const element of this.image.querySelectorAll('.' + style)) element.classList.remove(style);
    for (const key of keys) {
      for (const element of this.scene.elements.get(key) ?? []) element.classList.add(style);
    }
  }

  // Opens whatever hides the selection.
  reveal({step, buffer, ops}) {
    const count = this.opened.size;
    const user = buffer?.writers[0] ?? buffer?.readers[0];
    let holder = ops[0]?.steps[0] ?? steps[(step ?? user)?.parent];
    for (; holder; holder = steps[holder.parent]) this.opened.add(holder);
    if (this.opened.size > count) this.draw();
  }

  show(selection) {
    if (!this.scene) {
      this.draw();
      this.fit();
    }
    const wasClicked = this.clicked === selection.keys[0];
    this.clicked = undefined;
    if (!wasClicked) this.reveal(selection);
    this.mark('selected', selection.keys);
    if (wasClicked) return;
    if (selection.keys.length > 0 && this.zoom < 0.5) this.resize(1);
    const bounds = selection.keys.map((key) => this.boundsOf(key)).find(Boolean);
    if (!bounds) return;
    const frame = this.canvas.getBoundingClientRect();
    this.centreAcross(bounds);
    this.canvas.scrollBy(0, bounds.y - frame.y - Math.max((frame.height - bounds.height) / 2, 20));
  }
}
