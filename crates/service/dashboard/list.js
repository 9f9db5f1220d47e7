// The jobs, the newest first, with live progress.

import { cancel, getJson, keepAsking } from "./api.js";
import { actionButton, element, fill } from "./dom.js";
import { badge, isFinal, standing } from "./status.js";
import { moment, nameOf } from "./words.js";

const STATUSES = ["running", "queued", "succeeded", "failed", "cancelled"];
const BUSY_MS = 700;
const IDLE_MS = 3000;

export async function showList(page, { query, signal }) {
  document.title = "Jobs · Paratime";
  const status = query.get("status");
  const tab = (name) => {
    const properties = { href: name ? `#/?status=${name}` : "#/", ariaCurrent: name === status ? "page" : null };
    return element("a", properties, name ?? "all");
  };
  const tabs = element("nav.tabs", { ariaLabel: "Status" }, [null, ...STATUSES].map(tab));
  const [list, below] = [jobList(), element("div")];
  fill(page, element("div.heading", {}, element("h1", {}, "Jobs"), tabs), list.node, below);

  await keepAsking(signal, async (signal, answered) => {
    const { jobs, next } = await getJson(`jobs?cases=false&${query}`, signal);
    answered();
    list.show(jobs);
    const older = new URLSearchParams({ ...Object.fromEntries(query), before: next });
    if (below.dataset.shows !== `${jobs.length > 0} ${next}`) {
      below.dataset.shows = `${jobs.length > 0} ${next}`;
      fill(below, !jobs.length && nothing(status), next && element("a.button", { href: `#/?${older}` }, "Older jobs"));
    }
    return jobs.every(isFinal) ? IDLE_MS : BUSY_MS;
  });
}

/** Rows are kept and updated, so that a click or the focus never lands on one that is being replaced. */
export function jobList() {
  const [faults, list] = [element("div"), element("ul.card.jobs", { hidden: true })];
  let rows = new Map();
  const show = (jobs) => {
    rows = new Map(jobs.map((job) => [job.id, rows.get(job.id) ?? jobRow(job, faults)]));
    const nodes = jobs.map((job) => rows.get(job.id)(job));
    const isSame = nodes.length === list.children.length && nodes.every((node, at) => node === list.children[at]);
    if (!isSame) fill(list, nodes);
    list.hidden = !jobs.length;
  };
  return { node: element("div", {}, faults, list), show };
}

function jobRow(first, faults) {
  const [status, state] = [element("div.status"), element("div.standing")];
  const stop = actionButton("Cancel", faults, async () => update(await cancel(first.id)));
  const name = element("a.name", { href: `#/jobs/${first.id}` }, nameOf(first));
  const when = element("time.muted", { dateTime: first.created_at }, moment(first.created_at));
  const node = element("li", {}, name, status, state, when, stop);
  const update = (job) => {
    fill(status, badge(job));
    fill(state, standing(job));
    stop.hidden = isFinal(job);
    return node;
  };
  return update;
}

function nothing(status) {
  if (status) return element("div.card.empty", {}, element("p.muted", {}, `No job is ${status}.`));
  return element(
    "div.card.empty",
    {},
    element("h2", {}, "No jobs yet"),
    element("p.muted", {}, "Start from a preset, or write equations of your own."),
    element("a.button.primary", { href: "#/new" }, "New job"),
  );
}
