// The refresh, and what the page does when the daemon does not answer.

const refreshEvery = 3000;
// A daemon that has not answered after silentAfter counts as silent. A slow answer is still taken until giveUpAfter.
const silentAfter = 5000;
const giveUpAfter = 30000;

const root = document.documentElement;
// heard is what the daemon last said of itself, and when.
let heard = { ...signsOf(document), at: new Date() };
let asking = null;
let timer = 0;

function signsOf(page) {
  return { title: page.title, icon: page.getElementById("icon").href, state: page.getElementById("state").textContent };
}

const localTime = (date) => date.toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function localizeTimes(page) {
  for (const time of page.querySelectorAll("time[datetime]")) time.textContent = localTime(new Date(time.dateTime));
}

function update(page) {
  localizeTimes(page);
  keepOrder(page.getElementById("rows"));
  for (const fresh of page.querySelectorAll("[data-version]")) {
    if (byId(fresh.id).dataset.version !== fresh.dataset.version) patch(byId(fresh.id), fresh);
  }
  root.dataset.tag = page.documentElement.dataset.tag;
  indexRows();
  applyFilter();
}

// showSigns sets the title, the icon and the state, and the banner that says that the daemon is silent.
function showSigns({ title, icon, state }, silent) {
  if (document.title !== title) document.title = title;
  if (byId("icon").href !== icon) byId("icon").href = icon;
  setText(byId("state"), state);
  root.classList.toggle("silent", silent);
  byId("offline").hidden = !silent;
}

function signsWithoutState(state) {
  const owner = byId("owner").textContent;
  return { title: `${owner && owner + ": "}${state} · osgitops`, icon: byId("icon").dataset.silent, state };
}

function showSilence() {
  keepingPlace(() => {
    setText(byId("offline").querySelector("time"), localTime(heard.at));
    showSigns(signsWithoutState("no answer"), true);
  });
}

// fetchPage returns the age of the status, and the page if it has changed.
async function fetchPage() {
  const reply = await fetch(location.pathname, {
    cache: "no-store",
    headers: { "If-None-Match": root.dataset.tag },
    signal: AbortSignal.timeout(giveUpAfter),
  });
  const age = reply.headers.get("Osgitops-Age") ?? "";
  if (reply.status === 304) return { age };
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!page.documentElement.dataset.tag) throw new Error("this is not the status page");
  return { age, page };
}

async function ask() {
  const watchdog = setTimeout(showSilence, silentAfter);
  try {
    const { age, page } = await fetchPage();
    // Another version of osgitops has other styles and scripts.
    if (page && page.documentElement.dataset.build !== root.dataset.build) return location.reload();
    heard = { ...(page ? signsOf(page) : heard), at: new Date() };
    keepingPlace(() => {
      if (page) update(page);
      setText(byId("age"), age);
      showSigns(heard, false);
    });
  } catch {
    showSilence();
  } finally {
    clearTimeout(watchdog);
  }
}

// refresh also runs in a tab that is not in front, since its title and its icon are still seen.
function refresh() {
  clearTimeout(timer);
  asking ??= ask().finally(() => {
    asking = null;
    timer = setTimeout(refresh, refreshEvery);
  });
  return asking;
}

filter.hidden = false;
filter.value = new URLSearchParams(location.search).get("q") ?? "";
filter.addEventListener("input", () => find(filter.value));
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-find]");
  if (!link) return;
  const found = find(link.dataset.find);
  if (found.length === 1) found[0].open = true;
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
document.addEventListener("visibilitychange", () => document.hidden || refresh());
// A browser may put a tab to sleep. It then cannot learn that the daemon has stopped, so it must not claim a state.
document.addEventListener("freeze", () => showSigns(signsWithoutState("not watched"), false));
document.addEventListener("resume", refresh);
localizeTimes(document);
indexRows();
applyFilter();
timer = setTimeout(refresh, refreshEvery);
