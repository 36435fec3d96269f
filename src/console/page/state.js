// Where the operator is, and when the page is drawn again.

let draw;
let isDue = false;

export function drawWith(drawer) {
  draw = drawer;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

/** The view is `#view?name=value`, so every view has a link. */
export function place() {
  const [view, query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

export function link({ view, ...rest }) {
  const query = new URLSearchParams(Object.entries(rest).filter(([, value]) => value != null && value !== ""));
  return query.size > 0 ? `#${view}?${query}` : `#${view}`;
}

export function go(to) {
  location.hash = link(to);
}

export const notice = { text: "" };

/** Wraps what a click or a form does, so that a failure is shown. */
export const attempt = (work) => async (event) => {
  event?.preventDefault();
  notice.text = "";
  try {
    await work(event);
  } catch (error) {
    notice.text = error.message;
  }
  redraw();
};
