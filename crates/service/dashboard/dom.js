// Builds elements. A string always becomes a text node, so nothing that a user wrote is ever read as markup.

/** `tag` may end in classes, as in `p.muted`. Children that are false or absent are left out. */
export function element(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

export function section(title, ...children) {
  return element("section", {}, element("h2", {}, title), ...children);
}

export function row(cells, tag = "td") {
  return element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
}

/** A table of figures, which scrolls sideways where the screen is too narrow for it. */
export function table(headings, body) {
  const figures = element("table.figures", {}, element("thead", {}, row(headings, "th")), body);
  return element("div.card.scrolls", { tabIndex: 0 }, figures);
}

export function tableOf(headings, rows) {
  return table(headings, element("tbody", {}, rows.map((cells) => row(cells))));
}

/** The server's sentences have names in backticks. */
export function prose(text = "") {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

export function problemNotice({ title, detail }) {
  return element("div.notice.error", { role: "alert" }, element("strong", {}, title), element("p", {}, prose(detail)));
}

/** A button that is off while its action runs, and shows in `faults` why the action failed. */
export function actionButton(label, faults, action) {
  const button = element("button", { type: "button" }, label);
  button.onclick = async () => {
    button.disabled = true;
    fill(faults);
    await action().catch((problem) => fill(faults, problemNotice(problem)));
    button.disabled = false;
  };
  return button;
}
