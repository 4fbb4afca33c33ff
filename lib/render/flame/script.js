// Zoom, search, tooltips and keys. Names are only ever read and written as text.
(function () {
  "use strict";
  const LISTED_FUNCTIONS = 25;
  const LONG_NAME = 400;
  const HELP = "Click or Enter zooms, Esc goes back, / searches, arrows move";
  const root = document.documentElement;
  const byId = (id) => document.getElementById(id);
  const layer = byId("boxes");
  const [margin, padding, characterWidth, leastWidth, gap] = layer.dataset.metrics.split(" ").map(Number);
  const staticWidth = root.viewBox.baseVal.width;
  const staticHeight = root.viewBox.baseVal.height;
  let width = staticWidth;
  let height = staticHeight;

  // A live collection starts over after each change to the document, so it is copied first.
  const path = [];
  const boxes = Array.from(layer.children).map((element, index) => {
    const [depth, start, count, qualifiers] = element.dataset.box.split(" ").map(Number);
    const title = element.firstElementChild;
    const rect = title.nextElementSibling;
    const [name, ...details] = title.textContent.split("\n");
    const box = { element, rect, text: rect.nextElementSibling, name, details, index, depth, start, count, qualifiers,
      parent: path[depth - 1], children: [], isHidden: element.hasAttribute("class") };
    title.remove();
    box.parent?.children.push(box);
    path[depth] = box;
    return box;
  });
  const boxOf = new Map(boxes.map((box) => [box.element, box]));
  const total = boxes[0].count;
  const hangsDown = boxes.length > 1 && boxes[1].rect.y.baseVal.value > boxes[0].rect.y.baseVal.value;

  // Every function's samples, with those of the frames that are too narrow to be in the picture.
  const table = byId("functions");
  const undrawn = Number(table.dataset.undrawn);
  const functions = table.textContent.split("\n").filter(Boolean).map((line) => {
    const [, all, self, name] = /^(\S+) (\S+) (.*)$/s.exec(line);
    return { name, all: Number(all), self: Number(self) };
  });

  let focus = boxes[0];
  let cursor = null;
  let matches = [];

  /** @param {string} tag @param {Element} parent @param {object} properties */
  function html(tag, parent, properties) {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    return parent.appendChild(Object.assign(element, properties));
  }

  const controls = html("div", byId("controls"), {});
  const reset = html("button", controls, { id: "reset", textContent: "Reset zoom", hidden: true });
  const search = html("input", controls, { id: "search", placeholder: "Search (regex)", ariaLabel: "Search", spellcheck: false });
  const previous = html("button", controls, { id: "previous", textContent: "\u2039", title: "Previous match (Shift-Enter)" });
  const next = html("button", controls, { id: "next", textContent: "\u203a", title: "Next match (Enter)" });
  const heaviest = html("button", controls, { id: "heaviest", textContent: "Heaviest" });
  const list = html("div", byId("list"), { hidden: true });
  const tooltip = html("div", byId("tooltip"), { hidden: true, role: "status" });

  const ruler = html("canvas", document.createDocumentFragment(), {}).getContext("2d");
  ruler.font = `${getComputedStyle(layer).fontSize} ${getComputedStyle(layer).fontFamily}`;
  /** @param {string} character */
  const widthOf = (character) => (character < "\x80" ? characterWidth : ruler.measureText(character).width);

  /** @param {{name: string, qualifiers: number}} box @param {number} room */
  function fit({ name, qualifiers }, room) {
    room -= 2 * padding;
    if (room < 3 * characterWidth) return "";
    const fits = (text) => Array.from(text).reduce((sum, character) => sum + widthOf(character), 0) <= room;
    if (fits(name)) return name;
    if (fits(name.slice(qualifiers))) return name.slice(qualifiers);
    let kept = "";
    for (const character of name.slice(qualifiers)) {
      if ((room -= widthOf(character)) < characterWidth) break;
      kept += character;
    }
    return kept + "\u2026";
  }

  /** @param {object} box @param {object} ancestor */
  function isWithin(box, ancestor) {
    return box.depth >= ancestor.depth && box.start >= ancestor.start && box.start + box.count / 2 <= ancestor.start + ancestor.count;
  }

  function draw() {
    const full = width - 2 * margin;
    const scale = focus.count ? full / focus.count : 0;
    for (const box of boxes) {
      const isAncestor = box.depth < focus.depth && isWithin(focus, box);
      const room = isAncestor || box === focus ? full : isWithin(box, focus) ? box.count * scale : 0;
      if (box.isHidden !== room < leastWidth) box.element.classList.toggle("hidden", box.isHidden = room < leastWidth);
      if (box.isHidden) continue;
      box.element.classList.toggle("ancestor", isAncestor);
      const x = margin + (isAncestor ? 0 : (box.start - focus.start) * scale);
      box.rect.setAttribute("x", x);
      box.rect.setAttribute("width", room - Math.min(gap, room / 4));
      const label = fit(box, room);
      if (label) box.text.setAttribute("x", x + padding);
      if (label !== box.text.textContent) box.text.textContent = label;
    }
    reset.hidden = focus === boxes[0];
  }

  /** @param {string} query */
  function matcher(query) {
    // The capital of an escape such as \S is no letter of a name.
    const ignoresCase = !/\p{Lu}/u.test(query.replace(/\\./g, ""));
    const text = ignoresCase ? query.toLowerCase() : query;
    let pattern = null;
    try {
      pattern = new RegExp(query, ignoresCase ? "i" : "");
    } catch {
      // Not a regular expression, as in "take(int": it still matches as plain text.
    }
    const test = (name) => (ignoresCase ? name.toLowerCase() : name).includes(text) || !!pattern?.test(name);
    return { test, isPattern: pattern !== null };
  }

  /** @param {number} count @param {number} whole */
  function percent(count, whole) {
    const share = 100 * count / (whole || 1);
    return `${share > 0 && share < 0.1 ? Number(share.toPrecision(1)) : share.toFixed(1)}%`;
  }

  /** The samples of the drawn matches under `top`, each counted once. @param {object} top */
  function drawnCount(top) {
    let count = 0;
    let last = null;
    for (const box of matches) {
      if (isWithin(box, top) && !(last && isWithin(box, last))) count += (last = box).count;
    }
    return count;
  }

  /** Where several functions match, the narrow frames give only bounds. @param {function(string): boolean} test */
  function shareOfAll(test) {
    const found = functions.filter(({ name }) => test(name));
    const sum = (key) => found.reduce((count, each) => count + each[key], 0);
    const drawn = drawnCount(boxes[0]);
    const least = found.reduce((count, each) => Math.max(count, each.all), Math.max(drawn, sum("self")));
    const most = Math.max(least, Math.min(total, drawn + undrawn, "whole" in table.dataset ? sum("all") : total));
    const [low, high] = [percent(least, total), percent(most, total)];
    return least === 0 ? null : low === high ? low : `${low} to ${high}`;
  }

  function highlight() {
    const query = search.value;
    const { test, isPattern } = matcher(query);
    for (const box of matches) box.element.classList.remove("match");
    matches = query ? boxes.filter((box) => box.depth > 0 && test(box.name)) : [];
    for (const box of matches) box.element.classList.add("match");
    layer.classList.toggle("searching", query !== "");
    previous.disabled = next.disabled = matches.length === 0;
    const share = query && shareOfAll(test);
    const zoomed = focus === boxes[0] ? "" : `, and ${percent(drawnCount(focus), focus.count)} of the zoomed frame is drawn as a match`;
    const hint = isPattern ? "" : " (not a valid expression, so taken as text)";
    byId("status").textContent = !query ? HELP : (share ? `${share} of all samples match${zoomed}` : "No match") + hint;
  }

  function showView() {
    const view = new URLSearchParams(location.hash.slice(1));
    focus = boxes[Number(view.get("zoom"))] ?? boxes[0];
    search.value = view.get("search") ?? "";
    draw();
    highlight();
  }

  /** The address holds the view, so that Back, reload and a link all keep it. @param {object} box */
  function setView(box) {
    const view = new URLSearchParams();
    if (box.index) view.set("zoom", box.index);
    if (search.value) view.set("search", search.value);
    const steps = history.state?.steps ?? 0;
    const isZoom = box !== focus;
    history[isZoom ? "pushState" : "replaceState"]({ steps: steps + isZoom }, "", `#${view}`);
    focus = box;
    if (isZoom) draw();
    highlight();
  }

  /** @param {object} box @param {number} x @param {number} y in the window */
  function showTooltip(box, x, y) {
    tooltip.hidden = false;
    tooltip.replaceChildren();
    const name = html("b", tooltip, { textContent: box.name, className: box.name.length > LONG_NAME ? "long" : "" });
    tooltip.append(box.details.join("\n"));
    // A name that is taller than the window loses its middle.
    for (let half = box.name.length >> 1; tooltip.offsetHeight > innerHeight && half > 1;) {
      half = Math.floor(half * 0.9);
      name.textContent = `${box.name.slice(0, half)} \u2026 ${box.name.slice(-half)}`;
    }
    const size = tooltip.getBoundingClientRect();
    const top = y + 18 + size.height < innerHeight ? y + 18 : Math.max(0, y - 10 - size.height);
    const point = new DOMPoint(x + 12, top).matrixTransform(root.getScreenCTM().inverse());
    byId("tooltip").setAttribute("x", Math.max(0, Math.min(point.x, width - margin - size.width)));
    byId("tooltip").setAttribute("y", point.y);
    byId("tooltip").setAttribute("height", size.height + 20);
  }

  /** @param {object | undefined} box */
  function moveCursor(box) {
    if (!box) return;
    cursor?.element.classList.remove("cursor");
    cursor = box;
    box.element.classList.add("cursor");
    if (box.isHidden) setView(isWithin(box, focus) || box.count * (width - 2 * margin) < leastWidth * total ? box.parent : boxes[0]);
    if (box.isHidden) setView(box);
    box.rect.scrollIntoView({ block: "center" });
    const place = box.rect.getBoundingClientRect();
    showTooltip(box, place.left, place.top + place.height / 2);
  }

  /** The heaviest match comes first. @param {number} step */
  function goToMatch(step) {
    const ranked = [...matches].sort((left, right) => right.count - left.count);
    const place = ranked.indexOf(cursor);
    moveCursor(ranked.at(place < 0 ? Math.min(step, 0) : (place + step) % ranked.length));
  }

  /** @param {string} key */
  function neighbour(key) {
    if (!cursor) return focus;
    const siblings = cursor.parent?.children ?? [];
    if (key === "ArrowLeft" || key === "ArrowRight") return siblings[siblings.indexOf(cursor) + (key === "ArrowLeft" ? -1 : 1)];
    const widest = cursor.children.reduce((best, box) => (best && best.count >= box.count ? best : box), undefined);
    return (key === "ArrowDown") === hangsDown ? widest : cursor.parent;
  }

  function toggleList() {
    list.hidden = !list.hidden;
    if (list.firstChild) return;
    html("p", list, { textContent: "  self  total" });
    for (const { name, all, self } of [...functions].sort((left, right) => right.self - left.self).slice(0, LISTED_FUNCTIONS)) {
      const textContent = `${percent(self, total).padStart(6)} ${percent(all, total).padStart(6)}  ${name}`;
      html("button", list, { textContent, title: name }).addEventListener("click", () => {
        search.value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
        list.hidden = true;
        setView(focus);
      });
    }
  }

  function goBack() {
    tooltip.hidden = true;
    if (!list.hidden) {
      list.hidden = true;
    } else if (search.value) {
      search.value = "";
      setView(focus);
    } else if (history.state?.steps) {
      history.back();
    } else {
      setView(focus.parent ?? focus);
    }
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const inSearch = event.target === search;
    const inControl = inSearch || event.target instanceof HTMLButtonElement;
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    if (hasModifier ? event.key === "f" : event.key === "/" && !inSearch) {
      search.focus();
      search.select();
    } else if (hasModifier) {
      return;
    } else if (event.key === "Escape") {
      if (inSearch && !search.value) search.blur();
      goBack();
    } else if (inSearch ? event.key === "Enter" : event.key.toLowerCase() === "n") {
      goToMatch(event.shiftKey ? -1 : 1);
    } else if (event.key === "Enter" && cursor && !inControl) {
      setView(cursor);
    } else if (event.key.startsWith("Arrow") && !inSearch) {
      moveCursor(neighbour(event.key));
    } else {
      return;
    }
    event.preventDefault();
  }

  // The header and the footer stay in the window.
  function follow() {
    byId("header").setAttribute("transform", `translate(0 ${scrollY})`);
    byId("footer").setAttribute("transform", `translate(0 ${Math.min(0, scrollY + innerHeight - staticHeight)})`);
  }

  const headings = ["title", "subtitle"].map((id) => ({ element: byId(id), whole: byId(id).textContent }));

  function resize() {
    width = Math.max(root.getBoundingClientRect().width, staticWidth / 2);
    // Under a low picture, the rest of the window is room for the tooltip and the list.
    height = Math.max(staticHeight, innerHeight);
    root.setAttribute("height", height);
    root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    byId("list").setAttribute("height", Math.max(0, innerHeight - byId("list").y.baseVal.value - margin));
    for (const id of ["controls", "list"]) byId(id).setAttribute("x", width - margin - byId(id).width.baseVal.value);
    headings.forEach(({ element, whole }, index) => {
      const room = (index === 0 ? byId("controls").x.baseVal.value : width - margin) - margin;
      element.textContent = whole;
      for (let kept = whole.length; element.getComputedTextLength() > room && kept > 0;) {
        kept = Math.floor(kept * 0.95);
        element.textContent = whole.slice(0, kept) + "\u2026";
      }
    });
    follow();
  }

  layer.addEventListener("click", (event) => setView(boxOf.get(event.target.parentNode) ?? focus));
  root.addEventListener("mousemove", (event) => {
    const box = boxOf.get(event.target.parentNode);
    tooltip.hidden = !box;
    if (box) showTooltip(box, event.clientX, event.clientY);
  });
  root.addEventListener("mouseleave", () => { tooltip.hidden = true; });
  reset.addEventListener("click", () => setView(boxes[0]));
  previous.addEventListener("click", () => goToMatch(-1));
  next.addEventListener("click", () => goToMatch(1));
  heaviest.addEventListener("click", toggleList);
  search.addEventListener("input", () => {
    cursor?.element.classList.remove("cursor");
    cursor = null;
    setView(focus);
  });
  addEventListener("popstate", showView);
  addEventListener("resize", () => { resize(); draw(); });
  addEventListener("scroll", follow);
  addEventListener("keydown", onKey);
  root.setAttribute("width", "100%");
  resize();
  showView();
  scrollTo(0, hangsDown ? 0 : height);
  follow();
})();
