// A new job: a spec that starts from a preset or from an earlier job, with its faults shown in place.

import { getJson, request, submit } from "./api.js";
import { element, fill, problemNotice, prose } from "./dom.js";
import { layOut, locate } from "./json-text.js";

const FIRST_PRESET = "lorenz";
const CALLOUT_MARGIN = 12;

/** What was typed last, so that a look at another page does not lose it. */
let draft = null;

export async function showForm(page, { id, signal }) {
  document.title = "New job · Paratime";
  const { presets } = await getJson("presets", signal);
  const faults = element("div.faults");
  const editor = specEditor();
  const load = async (path) => {
    editor.set(layOut(await (await request(path, { signal })).text()));
    fill(faults);
  };
  const report = (problem) => {
    fill(faults, problem.errors ? faultList(problem, editor) : problemNotice(problem));
    if (problem.errors) editor.mark(problem.errors, problem.errors[0]);
  };

  const option = ({ name, title }) => element("option", { value: name }, `${title} (${name})`);
  const own = element("option", { value: "", disabled: true }, "Choose a preset");
  const preset = element("select", { name: "preset" }, own, presets.map(option));
  preset.onchange = () => load(`presets/${preset.value}`).then(() => (draft = null), report);
  preset.value = id || draft ? "" : FIRST_PRESET;
  if (draft && !id) editor.set(draft);
  else await load(id ? `jobs/${id}/spec` : `presets/${FIRST_PRESET}`);

  const send = element("button.primary", {}, "Submit");
  const hint = element("span.muted.hint", {}, "or Ctrl+Enter");
  const form = element("form.spec", {}, element("label", {}, "Start from", preset), editor.node, faults);
  form.append(element("div.actions", {}, send, hint));
  form.oninput = () => (draft = editor.input.value);
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    send.disabled = true;
    await submit(editor.input.value).catch(report);
    send.disabled = false;
  };
  fill(page, element("h1", {}, "New job"), element("div.beside", {}, form, crib()));
}

/** A text area over a copy of its text, which sets its height and carries the marks. */
function specEditor() {
  const copy = element("pre", { ariaHidden: "true" });
  const input = element("textarea", { name: "spec", ariaLabel: "The spec, as JSON", spellcheck: false });
  input.setAttribute("autocapitalize", "off");
  const unmark = () => {
    fill(copy, input.value, "\n");
    input.ariaInvalid = null;
  };
  input.oninput = unmark;
  const set = (text) => {
    input.value = text;
    unmark();
  };

  /** Marks every fault, and puts the cursor and the words at one of them. */
  const mark = (faults, chosen) => {
    const text = input.value;
    const place = (fault) => ({ fault, span: locate(text, fault) });
    const places = [chosen, ...faults].map(place).sort((a, b) => a.span[0] - b.span[0]);
    const [parts, callout] = [[], element("span.callout", {}, prose(chosen.detail.replace(/^column \d+: /, "")))];
    let passed = 0;
    for (const { fault, span: [start, end] } of places) {
      if (start < passed) continue;
      parts.push(text.slice(passed, start), element("mark", {}, text.slice(start, end), fault === chosen && callout));
      passed = end;
    }
    fill(copy, parts, text.slice(passed), "\n");
    const room = copy.clientWidth - callout.offsetWidth - CALLOUT_MARGIN;
    callout.style.left = `${Math.min(callout.parentNode.offsetLeft, room)}px`;
    input.ariaInvalid = "true";
    const [cursor] = locate(text, chosen);
    input.setSelectionRange(cursor, cursor);
    input.focus({ preventScroll: true });
    callout.scrollIntoView({ block: "nearest" });
  };
  return { node: element("div.editor", {}, copy, input), input, set, mark };
}

function faultList({ title, errors }, editor) {
  const entry = (fault) => {
    const place = element("button.link", { type: "button", onclick: () => editor.mark(errors, fault) }, fault.pointer);
    return element("p", {}, fault.pointer ? [place, " "] : [], prose(fault.detail));
  };
  return element("div.notice.error", { role: "alert" }, element("strong", {}, title), errors.map(entry));
}

function crib() {
  const entries = [
    ["problem.equations", "Each variable’s time derivative. On a grid they may use dx, dxx, laplace and the like."],
    ["method", "auto, serial, parareal, gparareal, nngparareal, rwparareal or secant."],
    ["fine, coarse", "The solver whose answer you want, and the cheap one that guesses ahead."],
    ['"output": {"samples": 2000}', "More output times, for smoother plots."],
    ['"compare_serial": true', "Measures the speed-up, and the difference from a serial solve."],
    ['"sweep": {"slices": [16, 32]}', "Solves every combination, and compares them."],
    ['"uncertainty": {}', "Adds error bands."],
  ];
  const entry = ([key, words]) => [element("dt", {}, element("code", {}, key)), element("dd.muted", {}, words)];
  return element("aside", {}, element("h2", {}, "Keys to know"), element("dl", {}, entries.map(entry)));
}
