// Keeping what the reader looks at in its place on the screen, while what is around it grows and shrinks.

const list = document.querySelector(".scroll");
const main = document.querySelector("main");
const topOf = (element) => element.getBoundingClientRect().top;

function onScreen(element) {
  if (!element.checkVisibility()) return false;
  const box = element.getBoundingClientRect();
  const frame = list.contains(element) && element !== list ? list.getBoundingClientRect() : { top: 0, bottom: innerHeight };
  return box.bottom > Math.max(frame.top, 0) && box.top < Math.min(frame.bottom, innerHeight);
}

// inUse returns what the reader has opened, selected or focused, with the likeliest to be looked at first.
function inUse() {
  const selection = getSelection();
  const selected = selection.isCollapsed ? null : selection.anchorNode.parentElement;
  const touched = [selected, document.activeElement].filter((element) => element && element !== document.body);
  const panels = touched.map((element) => element.closest("details[open]")).filter(Boolean);
  // A group that is open only shows its machines, so a machine's panel comes before it.
  const open = ["#rows details[open]:not(.group > *)", "details[open]"].flatMap((selector) => Array.from(document.querySelectorAll(selector)));
  return [...new Set([...panels, ...open, ...touched])];
}

// keepOrder sorts fresh rows as the page has them while the reader uses one, so that none moves away from under them.
function keepOrder(fresh) {
  if (!inUse().some((element) => list.contains(element) && onScreen(element))) return;
  const places = new Map(Array.from(byId("rows").children, (row, place) => [keyOf(row), place]));
  const all = Array.from(fresh.children);
  const known = all.filter((row) => places.has(keyOf(row))).sort((a, b) => places.get(keyOf(b)) - places.get(keyOf(a)));
  fresh.replaceChildren(...all.map((row) => (places.has(keyOf(row)) ? known.pop() : row)));
  fresh.dataset.version += " as it was ordered"; // so that a later page sorts them, even if it has the same status
}

// dropSlack takes away the room that was added where the page could not scroll far enough.
function dropSlack() {
  main.style.marginTop = "";
  main.style.marginBottom = "";
}

// The page scrolls by whole pixels. The fraction by which a landmark missed its place is made up next time, so that none adds up.
let missed = { landmark: null, at: 0, wanted: 0 };
const placeOf = (element) => (element === missed.landmark && topOf(element) === missed.at ? missed.wanted : topOf(element));

// shift scrolls only if it must, since that would end a scroll that the reader has begun.
function shift(scroller, pixels) {
  if (Math.abs(pixels) > 0.5) scroller.scrollBy(0, Math.round(pixels));
}

// keepingPlace makes a change, and then scrolls so that the first landmark that is still there has not moved.
function keepingPlace(change) {
  const used = inUse().filter(onScreen);
  // At the top of the page, with nothing in use, news should come into view.
  const others = scrollY > 0 ? Array.from(document.querySelectorAll("section")).filter(onScreen) : [];
  const firstRow = list.scrollTop > 0 && rows.find((row) => row.element.checkVisibility() && topOf(row.element) >= topOf(list))?.element;
  const places = new Map([...used, ...others, list, firstRow || list].map((element) => [element, placeOf(element)]));
  const moved = (element) => topOf(element) - places.get(element);

  keepingFocus(change);

  dropSlack();
  const stays = (element) => element && element.isConnected && element.checkVisibility();
  const landmark = [...used, ...others].find(stays);
  const row = [landmark, firstRow].find((element) => stays(element) && list.contains(element));
  if (row) shift(list, Math.trunc(moved(row) - moved(list)));
  if (!landmark) return;
  shift(window, moved(landmark));
  if (used.includes(landmark)) addSlack(moved(landmark));
  missed = { landmark: Math.abs(moved(landmark)) < 1 ? landmark : null, at: topOf(landmark), wanted: places.get(landmark) };
}

// addSlack makes room above or below the page, for a landmark that is still some pixels too low, or too high if that is negative.
function addSlack(pixels) {
  if (pixels <= -1) main.style.marginTop = -pixels + "px";
  if (pixels >= 1) {
    main.style.marginBottom = pixels + Math.max(innerHeight - main.getBoundingClientRect().bottom, 0) + "px";
    shift(window, pixels);
  }
}

