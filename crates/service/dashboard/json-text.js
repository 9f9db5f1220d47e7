// JSON as text: lays it out, and finds a fault's place in it. No value is ever parsed, so none is rounded.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s{}[\],:"]+/g;

/** The characters that fit on a line of this screen, and at most as many as read well. */
const lineLength = () => Math.min((innerWidth - 60) / 8, 88);

/** Lays out valid JSON, with whatever fits on one line left on one. */
export function layOut(text) {
  return write(read(text), "");
}

/** The `[start, end]` in the text of a spec's fault, or of the nearest thing around it that is there. */
export function locate(text, { pointer, column, detail }) {
  const [, line, bytes] = /^Invalid JSON.* at line (\d+) column (\d+)\.$/.exec(detail) ?? [];
  if (line) {
    const lines = text.split("\n").slice(0, line);
    const last = new TextDecoder().decode(new TextEncoder().encode(lines.pop()).slice(0, bytes));
    const end = [...lines, last].join("\n").trimEnd().length;
    return [Math.max(end - 1, 0), end];
  }
  let node = read(text);
  for (const step of pointer.split("/").slice(1)) {
    const name = step.replaceAll("~1", "/").replaceAll("~0", "~");
    const child = node?.children?.findLast((child, index) => (child.key ? keyOf(child) : String(index)) === name);
    if (!child) break;
    node = child;
  }
  if (!node) return [0, 0];
  if (node.children) return span(node.key ?? node.token);
  if (!column || node.token[0][0] !== '"') return [(node.key ?? node.token).index, span(node.token)[1]];
  // A column counts characters, of which an escape is one.
  const characters = node.token[0].slice(1, -1).match(/\\ud[89ab]..\\u....|\\u....|\\.|[^]/giu) ?? [];
  const start = node.token.index + 1 + characters.slice(0, column - 1).join("").length;
  return [start, start + /^[\p{L}\p{N}_]+|^[^]/u.exec(text.slice(start))[0].length];
}

function span(token) {
  return [token.index, token.index + token[0].length];
}

function keyOf(node) {
  try {
    return JSON.parse(node.key[0]);
  } catch {
    return null;
  }
}

/** A tree of `{ key, token, children }`, as far as the text makes one. */
function read(text) {
  const open = [{ token: ["["], children: [] }];
  let key;
  for (const token of text.matchAll(TOKEN)) {
    const parent = open.at(-1);
    if (token[0] === "}" || token[0] === "]") {
      if (open.length > 1) open.pop();
    } else if (parent.token[0] === "{" && !key) {
      key = token;
    } else {
      const node = { key, token, children: token[0] === "{" || token[0] === "[" ? [] : undefined };
      parent.children.push(node);
      if (node.children) open.push(node);
      key = undefined;
    }
  }
  return open[0].children[0];
}

function write({ key, token, children }, indent) {
  const start = (key ? `${key[0]}: ` : "") + token[0];
  if (!children) return start;
  const end = token[0] === "{" ? "}" : "]";
  const parts = children.map((child) => write(child, `${indent}  `));
  const line = start + parts.join(", ") + end;
  const isListOfValues = end === "]" && children.every((child) => !child.children);
  if (isListOfValues || (indent && indent.length + line.length <= lineLength())) return line;
  return `${start}\n${parts.map((part) => `${indent}  ${part}`).join(",\n")}\n${indent}${end}`;
}
