// Whatever a reader cannot see whole on the page, in words.
() => {
  const faults = [];
  const note = (fault, element) =>
    faults.push(`${fault} in #${element.closest("[id]")?.id}: ${element.textContent.trim().slice(0, 60)}`);
  const within = (inner, outer) =>
    inner.left >= outer.left - 1.5 && inner.right <= outer.right + 1.5 &&
    inner.top >= outer.top - 3 && inner.bottom <= outer.bottom + 3;

  if (document.documentElement.scrollWidth > innerWidth) note("wider than the window", document.body);
  for (const element of document.querySelectorAll("body *")) {
    if (!element.checkVisibility() || element.closest("svg")) continue;
    const style = getComputedStyle(element);
    if (style.overflow !== "visible" && !element.matches("progress")) note("may clip", element);
    const card = element.parentElement.closest("section, .tiles > *");
    const box = element.getBoundingClientRect();
    if (card && box.height && !within(box, card.getBoundingClientRect())) note("outside its card", element);
  }
  for (const chart of document.querySelectorAll("td > svg")) {
    if (chart.checkVisibility() && chart.getBoundingClientRect().width < 30) note("no room", chart.parentElement);
  }

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode.data.trim(), element = texts.currentNode.parentElement;
    if (!text || element.matches("title") || !element.checkVisibility()) continue;
    const range = new Range();
    range.selectNode(texts.currentNode);
    const lines = [...range.getClientRects()].filter((line) => line.width);
    const holder = element.closest("svg, th, td, dd, li, pre, section, body").getBoundingClientRect();
    // Spaces may hang over the end of a line where they are kept.
    holder.width += getComputedStyle(element).whiteSpace === "pre-wrap" ? 6 : 0;
    if (!lines.every((line) => within(line, holder))) note("spills", element);
    if (/…|\.\.\./.test(text)) note("cut short", element);
    const breaks = element.matches("pre") ? texts.currentNode.data.split("\n").length - 1 : 0;
    const rows = new Set(lines.map((line) => Math.round(line.top))).size - breaks;
    if (rows > 1 && (/^[-\d.,%]+$/.test(text) || text.length / rows < 3.5)) note("squeezed", element);
  }
  return faults;
}
