// Elements, links and numbers. The user's text only ever becomes text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function setChildren(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

const faint = (...children) => html('span', {class: 'faint'}, children);
const button = (text, onclick, title) => html('button', {onclick, title}, text);
// A key names what can be selected, as in "step=3", and is also its address.
const link = (key, ...children) => html('a', {href: '#' + key}, children);
const figure = (value, meaning) =>
  html('div', {class: 'figure'}, html('b', {}, value), html('span', {}, meaning));

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; ++unit) value /= base;
  return `${Number(value.toPrecision(3))}${units[unit]}`;
}

const formatBytes = (bytes) => scaled(bytes, 1000, [' B', ' kB', ' MB', ' GB', ' TB']);
const formatCount = (count) => scaled(count, 1000, ['', ' k', ' M', ' G', ' T']);
const formatSeconds = (seconds) => scaled(seconds * 1e9, 1000, [' ns', ' µs', ' ms', ' s']);
const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
const plural = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const greatest = (items, valueOf, least = 0) =>
  items.reduce((most, item) => Math.max(most, valueOf(item)), least);

function clip(text, length) {
  const characters = [...text];
  return characters.length <= length ? text : characters.slice(0, length - 1).join('') + '…';
}

const clipStart = (text, length) => [...clip([...text].reverse().join(''), length)].reverse().join('');

function addTo(map, key, value) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(value);
}

// Only the first items are drawn until the rest are asked for.
function chips(items, draw, limit = 40) {
  const list = html('div', {class: 'chips'}, items.slice(0, limit).map(draw));
  if (items.length > limit) {
    list.append(button(`${items.length - limit} more`, () => setChildren(list, items.map(draw))));
  }
  return list;
}
