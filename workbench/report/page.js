"use strict";

const ZOOM_STEP = 1.25;
const SMALLEST_READABLE_SCALE = 0.6;
const PAN_STEP = 60;
const LONGEST_CLICK_PIXELS = 4;

// The three views lie on one sheet, so pan and zoom stay as they are when the view changes.
function setUpGraph(figure) {
  const frame = figure.querySelector(".window");
  const sheet = figure.querySelector(".sheet");
  let x = 0, y = 0, scale = 1, dragged = 0;

  function place(newX, newY, newScale) {
    [x, y, scale] = [newX, newY, newScale];
    sheet.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  function fit(smallest = 0) {
    const across = frame.clientWidth / sheet.offsetWidth;
    const down = frame.clientHeight / sheet.offsetHeight;
    const chosen = Math.max(smallest, Math.min(1, across, down));
    place((frame.clientWidth - sheet.offsetWidth * chosen) / 2, 0, chosen);
  }

  function zoom(factor, atX = frame.clientWidth / 2, atY = frame.clientHeight / 2) {
    const ratio = Math.min(8, Math.max(0.02, scale * factor)) / scale;
    place(atX - (atX - x) * ratio, atY - (atY - y) * ratio, scale * ratio);
  }

  function show(view) {
    for (const part of figure.querySelectorAll("[data-view]")) {
      const isChosen = part.dataset.view === view;
      if (part.tagName === "BUTTON") part.setAttribute("aria-pressed", isChosen);
      else part.hidden = !isChosen;
    }
  }

  const zooms = { in: () => zoom(ZOOM_STEP), out: () => zoom(1 / ZOOM_STEP), fit: () => fit() };
  const keys = {
    "+": zooms.in, "-": zooms.out, 0: zooms.fit,
    ArrowLeft: () => place(x + PAN_STEP, y, scale),
    ArrowRight: () => place(x - PAN_STEP, y, scale),
    ArrowUp: () => place(x, y + PAN_STEP, scale),
    ArrowDown: () => place(x, y - PAN_STEP, scale),
  };
  for (const button of figure.querySelectorAll("button")) {
    button.onclick = zooms[button.dataset.zoom] ?? (() => show(button.dataset.view));
  }
  frame.onkeydown = (event) => {
    if (event.key in keys && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      keys[event.key]();
    }
  };
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const box = frame.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 400), event.clientX - box.left, event.clientY - box.top);
  }, { passive: false });
  frame.onpointerdown = (down) => {
    const [startX, startY] = [x, y];
    dragged = 0;
    window.onpointermove = (move) => {
      const [dx, dy] = [move.clientX - down.clientX, move.clientY - down.clientY];
      dragged = Math.max(dragged, Math.hypot(dx, dy));
      place(startX + dx, startY + dy, scale);
    };
    window.onpointerup = window.onpointercancel = () => (window.onpointermove = null);
  };
  frame.onclick = (event) => {
    const node = event.target.closest(".node");
    if (node && dragged <= LONGEST_CLICK_PIXELS) showText(figure, node);
  };
  fit(SMALLEST_READABLE_SCALE);
}

function showText(figure, node) {
  const targets = JSON.parse(figure.dataset.targets);
  const op = [...node.classList].map((name) => targets[name]).find(Boolean);
  const cell = figure.closest("section").querySelector(`[data-op="${op}"]`);
  if (!cell) return;
  document.querySelector(".found")?.classList.remove("found");
  if (cell.closest("tbody").hidden) unfold(cell.closest("tbody").previousElementSibling);
  cell.classList.add("found");
  cell.scrollIntoView({ block: "center" });
}

function unfold(fold) {
  fold.nextElementSibling.hidden = false;
  fold.remove();
}

document.querySelectorAll("figure").forEach(setUpGraph);
for (const fold of document.querySelectorAll(".fold")) {
  fold.querySelector("button").onclick = () => unfold(fold);
}
