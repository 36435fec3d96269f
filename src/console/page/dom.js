// Describes elements, and brings the page into line with a description. Text is only ever set as text.

/** A class of its own, so that no JSON from outside can pass for one. */
class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

/** `h("button.primary", { onclick }, "Send")`. The attributes may be left out, and so may a child that is not wanted. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  return new Description(tag || "div", props, rest);
}

const drawn = new WeakMap();

/** Elements that stay are kept, so focus, typing and scrolling survive. A changed `key` makes a new element. */
export function patch(parent, children) {
  // A child that is not wanted keeps its place, so that its siblings keep theirs.
  const wanted = children.flat(Infinity).map((child) => (child instanceof Description ? child : textOf(child)));
  wanted.forEach((child, index) => {
    const old = parent.childNodes[index];
    const node = old && fits(old, child) ? old : create(child);
    if (node !== old) old ? old.replaceWith(node) : parent.append(node);
    if (child.tag) update(node, child);
    else if (node.data !== child) node.data = child;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const textOf = (child) => (child == null || typeof child === "boolean" ? "" : String(child));
const create = (child) => (child.tag ? document.createElement(child.tag) : document.createTextNode(child));

function fits(node, child) {
  if (!child.tag) return node.nodeType === Node.TEXT_NODE;
  return node.localName === child.tag && drawn.get(node).props.key === child.props.key;
}

function update(element, description) {
  const before = drawn.get(element);
  if (before === description) return;
  drawn.set(element, description);
  const { props, children } = description;
  for (const name in { ...before?.props, ...props }) {
    if (props[name] !== before?.props[name]) set(element, name, props[name]);
  }
  patch(element, children);
  if (!before) props.created?.(element);
}

function set(element, name, value) {
  if (name === "key" || name === "created") return;
  if (name.startsWith("on")) element[name] = value;
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, value);
}
