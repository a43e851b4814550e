// The filter of the list of resources.

const states = ["ready", "waiting", "held", "drifted", "paused", "failed"];
const byId = (id) => document.getElementById(id);
const filter = byId("filter");
let rows = [];

function indexRows() {
  rows = Array.from(document.querySelectorAll("#rows details"), (element) => ({
    element,
    key: element.dataset.key.toLowerCase(),
    exact: element.dataset.exact.toLowerCase().split(" "),
    text: Array.from(element.querySelectorAll("summary > :not(.ips), .ips:not(:has(.tally)), dd"), (part) => part.textContent)
      .concat(element.dataset.exact).join(" ").toLowerCase(),
  }));
}

// A word means the first of these that some resource has: a state; a whole Kind/name; a whole address, ID, label or numbered
// name; the start of a Kind/name; any text. With a * at its end, it is never taken as whole.
function matcher(word) {
  if (states.includes(word)) return (row) => row.element.className === word;
  const start = word.replace(/\*$/, "");
  const has = (row) => row.exact.includes(word);
  const meanings = [
    (row) => row.key === word,
    (row) => has(row) && !("carrier" in row.element.dataset), // a server, rather than its port and its floating IP too
    has,
    (row) => start.includes("/") && row.key.startsWith(start),
  ];
  return meanings.find((meaning) => rows.some(meaning)) ?? ((row) => row.text.includes(start));
}

// applyFilter shows the rows that match every word, also inside folded groups, and returns them.
function applyFilter() {
  const text = filter.value.toLowerCase().trim();
  const words = rows.some((row) => row.key === text) ? [text] : text.split(/\s+/).filter(Boolean);
  const matchers = words.map(matcher);
  const found = new Set(rows.filter((row) => matchers.every((match) => match(row))).map((row) => row.element));
  // A group that is found alone keeps its machines folded under it.
  const group = found.size === 1 ? found.values().next().value.closest(".group > details")?.parentElement : null;
  for (const { element } of rows) element.toggleAttribute("hidden", !found.has(element) && !group?.contains(element));
  byId("rows").classList.toggle("filtered", words.length > 0 && !group);
  setText(byId("matches"), words.length ? `${found.size} of ${rows.length}` : "");
  return Array.from(found);
}

function find(text) {
  filter.value = text;
  history.replaceState(null, "", text ? "?q=" + encodeURIComponent(text) : location.pathname);
  dropSlack();
  return applyFilter();
}

