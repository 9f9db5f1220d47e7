// Shows the page that the URL's fragment names.

import { element, fill, problemNotice } from "./dom.js";
import { showForm } from "./form.js";
import { showJob } from "./job.js";
import { showList } from "./list.js";

const ID = "([0-9a-f-]{36})";
const PAGES = [
  [/^\/?$/, showList],
  [new RegExp(`^/new(?:/${ID})?$`), showForm],
  [new RegExp(`^/jobs/${ID}$`), showJob],
];

let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.slice(1).split("?");
  // A page that was left may still be at work, but only on an element that is no longer shown.
  const page = element("div.page");
  fill(document.querySelector("main"), page);
  document.getElementById("offline").hidden = true;
  scrollTo(0, 0);
  try {
    const found = PAGES.find(([pattern]) => pattern.test(path));
    if (!found) throw { title: "There is no such page", detail: "The address may be cut short." };
    await found[1](page, { id: found[0].exec(path)[1], query: new URLSearchParams(query), signal });
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Error) reportError(error);
    fill(page, problemNotice({ title: error.title ?? "The page failed", detail: error.detail ?? error.message }));
  }
}

addEventListener("hashchange", route);
route();
