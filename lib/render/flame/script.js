// Zoom, search and tooltips. Names are only ever read and written as text.
(function () {
  "use strict";
  const root = document.documentElement;
  const byId = (id) => document.getElementById(id);
  const layer = byId("boxes");
  const [margin, padding, characterWidth, leastWidth, gap] = layer.dataset.metrics.split(" ").map(Number);
  const staticWidth = root.viewBox.baseVal.width;
  const height = root.viewBox.baseVal.height;
  let width = staticWidth;

  const path = [];
  const boxes = Array.from(layer.children, (element) => {
    const [depth, start, count, qualifiers] = element.dataset.box.split(" ").map(Number);
    const [title, rect, text] = element.children;
    const [name, ...details] = title.textContent.split("\n");
    title.remove();
    const box = { element, rect, text, name, details, depth, start, count, qualifiers };
    box.parent = path[depth - 1];
    path[depth] = box;
    return box;
  });
  const boxOf = new Map(boxes.map((box) => [box.element, box]));
  let focus = boxes[0];

  /** @param {string} tag @param {Element} parent @param {object} properties */
  function html(tag, parent, properties) {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    return parent.appendChild(Object.assign(element, properties));
  }

  const controls = html("div", byId("controls"), {});
  const matched = html("span", controls, { id: "matched" });
  const reset = html("button", controls, { id: "reset", textContent: "Reset zoom", hidden: true });
  const search = html("input", controls, { id: "search", placeholder: "Search (regex)", spellcheck: false });
  const tooltip = html("div", byId("tooltip"), { hidden: true });

  /** @param {{name: string, qualifiers: number}} box @param {number} room */
  function fit({ name, qualifiers }, room) {
    const limit = Math.floor((room - 2 * padding) / characterWidth);
    if (limit < 3) return "";
    const characters = Array.from(name).slice(name.length > limit ? qualifiers : 0);
    return characters.length <= limit ? characters.join("") : characters.slice(0, limit - 1).join("") + "\u2026";
  }

  function draw() {
    const ancestors = new Set();
    for (let box = focus.parent; box; box = box.parent) ancestors.add(box);
    const inside = new Set([focus]);
    const full = width - 2 * margin;
    const scale = focus.count ? full / focus.count : 0;
    for (const box of boxes) {
      if (inside.has(box.parent)) inside.add(box);
      const isAncestor = ancestors.has(box);
      const room = isAncestor || box === focus ? full : inside.has(box) ? box.count * scale : 0;
      box.element.classList.toggle("hidden", room < leastWidth);
      box.element.classList.toggle("ancestor", isAncestor);
      if (room < leastWidth) continue;
      const x = margin + (isAncestor ? 0 : (box.start - focus.start) * scale);
      box.rect.setAttribute("x", x);
      box.rect.setAttribute("width", room - Math.min(gap, room / 4));
      box.text.setAttribute("x", x + padding);
      box.text.textContent = fit(box, room);
    }
    reset.hidden = focus === boxes[0];
  }

  /** @param {string} query */
  function matcher(query) {
    const ignoresCase = query === query.toLowerCase();
    let pattern = null;
    try {
      pattern = new RegExp(query, ignoresCase ? "i" : "");
    } catch {
      // Not a regular expression, as in "take(int": it still matches as plain text.
    }
    return (name) => (ignoresCase ? name.toLowerCase() : name).includes(query) || !!pattern?.test(name);
  }

  function highlight() {
    const query = search.value;
    const matches = matcher(query);
    const covered = new Set();
    let count = 0;
    for (const box of boxes) {
      const isMatch = query !== "" && box.depth > 0 && matches(box.name);
      box.element.classList.toggle("match", isMatch);
      if (isMatch && !covered.has(box.parent)) count += box.count;
      if (isMatch || covered.has(box.parent)) covered.add(box);
    }
    layer.classList.toggle("searching", query !== "");
    matched.textContent = query ? `${(100 * count / (boxes[0].count || 1)).toFixed(1)}% matched` : "";
  }

  function zoom(box) {
    focus = box;
    draw();
  }

  /** @param {MouseEvent} event */
  function showTooltip(event) {
    const box = boxOf.get(event.target.parentNode);
    tooltip.hidden = !box;
    if (!box) return;
    tooltip.replaceChildren();
    html("b", tooltip, { textContent: box.name });
    tooltip.append(box.details.join("\n"));
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(root.getScreenCTM().inverse());
    const fitsBelow = event.clientY + 18 + tooltip.offsetHeight < Math.min(innerHeight, height);
    byId("tooltip").setAttribute("x", Math.max(0, Math.min(point.x + 12, width - margin - tooltip.offsetWidth)));
    byId("tooltip").setAttribute("y", fitsBelow ? point.y + 18 : Math.max(0, point.y - 10 - tooltip.offsetHeight));
  }

  function resize() {
    width = Math.max(root.getBoundingClientRect().width, staticWidth / 2);
    root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    byId("controls").setAttribute("x", width - margin - byId("controls").width.baseVal.value);
    draw();
  }

  layer.addEventListener("click", (event) => zoom(boxOf.get(event.target.parentNode) ?? focus));
  root.addEventListener("mousemove", showTooltip);
  root.addEventListener("mouseleave", () => { tooltip.hidden = true; });
  reset.addEventListener("click", () => zoom(boxes[0]));
  search.addEventListener("input", highlight);
  addEventListener("resize", resize);
  addEventListener("scroll", () => byId("controls").setAttribute("transform", `translate(0 ${scrollY})`));
  addEventListener("keydown", (event) => {
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && event.target !== search)) {
      event.preventDefault();
      search.focus();
      search.select();
    } else if (event.key === "Escape" && search.value) {
      search.value = "";
      highlight();
    } else if (event.key === "Escape") {
      zoom(boxes[0]);
    }
  });
  root.setAttribute("width", "100%");
  byId("status").textContent = "Click a frame to zoom, press / to search, Esc to go back";
  resize();
  boxes[0].element.scrollIntoView({ block: "center" });
})();
