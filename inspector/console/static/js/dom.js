// Builds and updates elements. Text only ever goes in as text nodes, so users' text is never read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function onSubmit(id, act) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    act();
  };
}

const drawn = new WeakMap();
let pressed = null; // the link or button under a finger

addEventListener("pointerdown", ({ target }) => (pressed = target.closest("a, button")));
for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => (pressed = null));

/** Give `parent` a child for each item. Children whose item is unchanged stay, and so do all while one is pressed,
 *  so no click or picture is lost. */
export function setList(parent, items, build, emptyNode) {
  if (parent.contains(pressed)) return;
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  for (const item of items) {
    const key = JSON.stringify(item);
    after.set(key, before.get(key) ?? build(item));
  }
  drawn.set(parent, after);
  const wanted = after.size || !emptyNode ? [...after.values()] : [emptyNode];
  for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

export function setOptions(parent, names) {
  setList(parent, names, (name) => element("option", { value: name }, name));
}

/** Fill a <dl> from [name, value] pairs, leaving out those with no value. */
export function setFacts(list, pairs) {
  const known = pairs.filter(([, value]) => value != null);
  list.replaceChildren(...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

export function setTile(id, { title, figure, unit = "", note = "", result = "" }) {
  const tile = byId(id);
  tile.dataset.result = result;
  setText(tile.querySelector("h2"), title);
  setText(tile.querySelector("b"), figure);
  setText(tile.querySelector("p span"), unit);
  setText(tile.querySelector("small"), note);
}
