// Filters and paging. Every value goes into the page as text, never as markup.
"use strict";

const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);
const searched = () => (byId("search")?.value ?? "").toLowerCase();

function filterTable(table) {
  const filters = [...document.querySelectorAll("[data-filter]")];
  const rows = [...table.tBodies[0].rows];
  const update = () => {
    for (const row of rows) {
      const passes = ({ value, dataset }) => !value || row.dataset[dataset.filter].split(" ").includes(value);
      row.hidden = !filters.every(passes) || !row.textContent.toLowerCase().includes(searched());
    }
    byId("shown").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  document.querySelector(".filters").addEventListener("input", update);
  update();
}

// Each entry has `cells`, the `tags` that the Show filter picks by, and perhaps `reasoning`.
function pageTable(table, entries, whenNone) {
  const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  let matching = entries;
  let start = 0;
  const draw = () => {
    table.tBodies[0].replaceChildren();
    for (const entry of matching.slice(start, start + PAGE_SIZE)) {
      const row = table.tBodies[0].insertRow();
      entry.cells.forEach((value, column) => {
        const cell = row.insertCell();
        cell.dataset.label = labels[column];
        cell.appendChild(document.createElement("div")).textContent = value ?? "";
        if (entry.reasoning && labels[column] === "Output") {
          const folded = cell.appendChild(document.createElement("details"));
          folded.appendChild(document.createElement("summary")).textContent = "reasoning";
          folded.append(entry.reasoning);
        }
      });
    }
    const end = Math.min(start + PAGE_SIZE, matching.length);
    const none = entries.length ? "None match" : whenNone;
    byId("shown").textContent = end ? `${start + 1} to ${end} of ${matching.length}` : none;
    byId("previous").disabled = start === 0;
    byId("next").disabled = end === matching.length;
  };
  document.querySelector(".filters").addEventListener("input", () => {
    const [tag, text] = [byId("show").value, searched()];
    const holdsText = (entry) => !text || entry.cells.join("\n").toLowerCase().includes(text);
    matching = entries.filter((entry) => (!tag || entry.tags.includes(tag)) && holdsText(entry));
    start = 0;
    draw();
  });
  for (const [id, step] of [["previous", -PAGE_SIZE], ["next", PAGE_SIZE]]) {
    byId(id).addEventListener("click", () => { start += step; draw(); });
  }
  draw();
}

const asked = new Map((window.items ?? []).map(([id, input, target], place) => [id, { input, target, place }]));
const inOrder = (rows) => rows.sort((a, b) => (asked.get(a[0])?.place ?? 0) - (asked.get(b[0])?.place ?? 0));
const itemCells = (id) => [id, asked.get(id)?.input, asked.get(id)?.target];

if (byId("filtered")) filterTable(byId("filtered"));
if (byId("rows")) {
  const right = Number(byId("rows").dataset.right);
  const entries = inOrder(window.rows).map(([id, output, score, cutOff, reasoning]) => ({
    cells: [...itemCells(id), output, (score === null ? "none" : +score.toFixed(4)) + (cutOff ? ", cut off" : "")],
    tags: [score === right && "right", score === 1 - right && "wrong", cutOff && "cut off", output?.trim() === "" && "empty"],
    reasoning,
  }));
  pageTable(byId("rows"), entries, "This checkout does not have the run's rows");
}
if (byId("flips")) {
  const entries = inOrder(window.flips).map(([id, isBetter, was, now]) => {
    const change = isBetter ? "better" : "worse";
    return { cells: [...itemCells(id), was, now, change], tags: [change] };
  });
  pageTable(byId("flips"), entries, "No item flipped");
}
