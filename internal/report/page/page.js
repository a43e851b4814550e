"use strict";

const refreshEvery = 3000;
const states = ["ready", "waiting", "held", "drifted", "paused", "failed"];
const byId = (id) => document.getElementById(id);
const filter = byId("filter");
let rows = [];

function index() {
  rows = Array.from(document.querySelectorAll("#rows details"), (element) => ({
    element,
    key: element.dataset.key.toLowerCase(),
    text: Array.from(element.querySelectorAll("summary, dd"), (part) => part.textContent).join(" ").toLowerCase(),
  }));
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  }
  applyFilter();
}

// A word is a state, the start of a Kind/name, or else any text of the resource. All words must match.
function matcher(word) {
  if (states.includes(word)) return (row) => row.element.className === word;
  if (/^[a-z]+\//.test(word) && rows.some((row) => row.key.startsWith(word))) return (row) => row.key.startsWith(word);
  return (row) => row.text.includes(word);
}

function applyFilter() {
  const matchers = filter.value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  let shown = 0;
  for (const row of rows) {
    const matches = matchers.every((match) => match(row));
    if (row.element.hidden === matches) row.element.hidden = !matches;
    shown += matches;
  }
  byId("matches").textContent = matchers.length ? `${shown} of ${rows.length}` : "";
}

// Only what has changed is replaced, and the reader's place in it is kept.
function update(page) {
  const open = new Set(rows.filter((row) => row.element.open).map((row) => row.element.dataset.key));
  const focused = document.activeElement.closest("details")?.dataset.key;
  const list = document.querySelector(".scroll");
  const place = { page: scrollY, list: list.scrollTop, graph: byId("graph")?.scrollLeft };
  for (const fresh of page.querySelectorAll("[data-version]")) {
    if (byId(fresh.id).dataset.version !== fresh.dataset.version) byId(fresh.id).replaceWith(fresh);
  }
  document.title = page.title;
  document.documentElement.dataset.tag = page.documentElement.dataset.tag;
  index();
  for (const { element } of rows) {
    if (open.has(element.dataset.key)) element.open = true;
    if (element.dataset.key === focused) element.firstElementChild.focus({ preventScroll: true });
  }
  list.scrollTop = place.list;
  byId("graph")?.scrollTo(place.graph ?? 0, 0);
  scrollTo(scrollX, place.page);
}

async function refresh() {
  try {
    if (document.hidden) return;
    const reply = await fetch(location.pathname, {
      cache: "no-store",
      headers: { "If-None-Match": document.documentElement.dataset.tag },
      signal: AbortSignal.timeout(20000),
    });
    if (reply.status !== 304) {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!page.documentElement.dataset.tag) throw new Error("this is not the status page");
      update(page);
    }
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
  } finally {
    setTimeout(refresh, refreshEvery);
  }
}

function find(text) {
  filter.value = text;
  history.replaceState(null, "", text ? "?q=" + encodeURIComponent(text) : location.pathname);
  applyFilter();
}

filter.hidden = false;
filter.value = new URLSearchParams(location.search).get("q") ?? "";
filter.addEventListener("input", () => find(filter.value));
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-find]");
  if (link) find(link.dataset.find);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});
document.addEventListener("mouseover", (event) => {
  const node = event.target.closest("[data-node]")?.dataset.node;
  for (const edge of document.querySelectorAll(".edge")) edge.classList.toggle("lit", edge.dataset.ends.split(" ").includes(node));
});
index();
setTimeout(refresh, refreshEvery);
