
// The table of clusters.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byID = (id) => document.getElementById(id);
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const firstRows = matchMedia("(max-width: 45rem)").matches ? 3 : 8;

// The clusters are in the order of their rows.
function readClusters() {
  return all("#fleet tbody tr").map((row) => ({
    row,
    number: row.dataset.number,
    title: row.cells[0].textContent,
    names: [row.dataset.name, row.dataset.displayName].filter(Boolean),
    labels: new Map(Object.entries(JSON.parse(row.dataset.labels) ?? {})),
    isInSync: "inSync" in row.dataset,
  }));
}

// While the filters leave out findings, a cell counts only those that match.
function drawCells(row, columns, bySource, isNarrowed) {
  const total = (isCounted) => [...bySource].reduce((sum, [source, n]) => sum + (isCounted(source) ? n : 0), 0);
  const hasNoColumn = (source) => source && !columns.some((column) => column.textContent === source);
  row.cells[2].textContent = total(() => true);
  for (const { cellIndex } of columns) {
    const button = row.cells[cellIndex].querySelector("button");
    const matching = button ? total(button.value ? (source) => source === button.value : hasNoColumn) : 0;
    row.cells[cellIndex].classList.toggle("unmatched", isNarrowed && !matching);
    if (button) {
      button.dataset.whole ??= button.textContent;
      button.textContent = isNarrowed ? `${matching} matching` : button.dataset.whole;
    }
  }
}

// It returns a function that shows the clusters which match. A click calls choose with a cluster's name and a source.
function setUpTable(clusters, choose) {
  if (!clusters.length) return () => {};
  const [fleet, more] = [byID("fleet"), byID("more-clusters")];
  const [head, columns] = [fleet.querySelector("thead tr"), all("th.source", fleet)];
  let [matching, rows, isWhole, redraw] = [[], [], false, null];

  // The table is one stop for Tab, however many clusters it has. The arrows move within it.
  let current = clusters[0].row.querySelector("button");
  function moveStop(button) {
    current.tabIndex = -1;
    (current = button).tabIndex = 0;
  }

  function draw(result, isPrinting) {
    redraw = () => draw(result);
    matching = clusters.filter((cluster) => result.clusters.has(cluster));
    const shown = new Set(isWhole || isPrinting ? matching : matching.slice(0, firstRows));
    clusters.forEach((cluster) => (cluster.row.hidden = !shown.has(cluster)));
    shown.forEach((cluster) => drawCells(cluster.row, columns, result.clusters.get(cluster), result.isNarrowed));
    rows = [...shown].map((cluster) => cluster.row);
    for (const { cellIndex: index } of columns) {
      const hidden = rows.every((row) => row.cells[index].matches(":empty, .unmatched"));
      [head, ...rows].forEach((row) => (row.cells[index].hidden = hidden));
    }
    fleet.hidden = !rows.length;
    more.hidden = matching.length <= firstRows;
    more.textContent = isWhole ? `Show the first ${firstRows}` : `Show all ${matching.length} clusters`;
    moveStop(current.closest("[hidden], .unmatched") && rows.length ? rows[0].querySelector("button") : current);
  }
  function setWhole(whole) {
    isWhole = whole;
    redraw();
  }

  more.addEventListener("click", () => {
    setWhole(!isWhole);
    if (isWhole) fleet.scrollIntoView();
  });
  const body = fleet.querySelector("tbody");
  body.addEventListener("focusin", ({ target }) => moveStop(target));
  body.addEventListener("click", ({ target }) => target.matches("button") && choose(target.closest("tr").dataset.name, target.value));
  body.addEventListener("keydown", (event) => {
    const row = current.closest("tr");
    const at = rows.indexOf(row);
    const inRow = (index) => {
      if (index >= rows.length && index < matching.length) setWhole(true);
      return rows[index]?.cells[current.parentElement.cellIndex].querySelector(":not(.unmatched) > button") ?? rows[index]?.querySelector("button");
    };
    const buttons = all(":not(.unmatched) > button", row);
    const next = {
      ArrowUp: () => inRow(at - 1),
      ArrowDown: () => inRow(at + 1),
      Home: () => inRow(0),
      End: () => inRow(matching.length - 1),
      ArrowLeft: () => buttons[buttons.indexOf(current) - 1],
      ArrowRight: () => buttons[buttons.indexOf(current) + 1],
    }[event.key]?.();
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
  return draw;
}
