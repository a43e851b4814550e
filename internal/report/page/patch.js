// Changing the page in place. A node that stays is never replaced, so it keeps its focus, its selection and its fold.

// These attributes are the reader's, or the filter's.
const readersAttributes = ["open", "hidden"];

// The ends of the selection while the page changes, each as {node, offset}.
let selectionEnds = [];

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return patchText(node, fresh.data);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (readersAttributes.includes(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

// patchText replaces only the middle that differs, so that a selection before or after it stays on the same words.
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  const shorter = Math.min(old.length, text.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
  for (const end of selectionEnds) {
    if (end.node === node && end.offset > head) end.offset = Math.max(head, end.offset + text.length - old.length);
  }
}

function setText(element, text) {
  if (element.firstChild && text) patchText(element.firstChild, text);
  else element.textContent = text;
}

const keyOf = (node) => node.id || node.dataset?.key || "";

// pair finds for each fresh node the old one that it continues: by its key, else by its text, else by its place among its like.
function pair(old, fresh) {
  const pairs = new Map();
  const unpaired = new Set(old);
  for (const likeness of [(node) => keyOf(node) || node.textContent, keyOf]) {
    const signature = (node) => node.nodeName + " " + likeness(node);
    const candidates = new Map();
    for (const node of unpaired) {
      if (!candidates.has(signature(node))) candidates.set(signature(node), []);
      candidates.get(signature(node)).push(node);
    }
    for (const node of fresh) {
      const found = !pairs.has(node) && candidates.get(signature(node))?.shift();
      if (found) {
        pairs.set(node, found);
        unpaired.delete(found);
      }
    }
  }
  return { pairs, unpaired };
}

function patchChildren(parent, freshParent) {
  const fresh = Array.from(freshParent.childNodes);
  const { pairs, unpaired } = pair(parent.childNodes, fresh);
  for (const node of unpaired) node.remove();
  let next = parent.firstChild;
  for (const wanted of fresh) {
    const node = pairs.get(wanted) ?? wanted;
    if (node !== wanted) patch(node, wanted);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const endsOf = (selection) => ["anchor", "focus"].map((end) => ({ node: selection[end + "Node"], offset: selection[end + "Offset"] }));

// keepingFocus makes a change, and then gives back the focus and the selection to nodes that lost them by being moved.
function keepingFocus(change) {
  const focused = document.activeElement;
  const selection = getSelection();
  selectionEnds = focused === filter || selection.isCollapsed ? [] : endsOf(selection);
  change();
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  const now = endsOf(selection);
  const kept = selectionEnds.every(({ node, offset }, i) => node === now[i].node && offset === now[i].offset);
  if (!kept && selectionEnds.every(({ node }) => node.isConnected)) {
    selection.setBaseAndExtent(...selectionEnds.flatMap(({ node, offset }) => [node, Math.min(offset, node.length ?? node.childNodes.length)]));
  }
  selectionEnds = [];
}

