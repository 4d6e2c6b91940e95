
// The page is whole without this script, which only hides and opens what is there. The address
// holds the view, as in #clusters=prod-*&show=new&open=Secret+shop/db&in=prod-eu, and all else follows it.
const filters = ["clusters", "show", "source", "state", "who", "search"];
const pageSize = 200;
const namedClusters = 8;

function viewOf(hash) {
  const given = new URLSearchParams(hash.slice(1));
  return Object.fromEntries([...filters, "open", "in"].map((name) => [name, given.get(name) ?? ""]));
}

function hashOf(view) {
  const given = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  return `#${given}`.replace(/%2F|%2C|%3A|%3D/g, decodeURIComponent);
}

function readEntries(clusters) {
  const byNumber = new Map(clusters.map((cluster) => [cluster.number, cluster]));
  const clustersOf = ({ dataset }) => dataset.clusters?.split(" ").filter(Boolean).map((number) => byNumber.get(number));
  return all("section").flatMap((section) => {
    const shared = clustersOf(section);
    return all(".entry", section).map((element) => {
      const { name, source, marks, count } = element.dataset;
      let text;
      return {
        element, section, name, source,
        count: Number(count),
        marks: marks.split(" "),
        state: element.querySelector("b").textContent,
        authors: all(".who span", element).map((author) => author.textContent),
        clusters: clustersOf(element) ?? shared,
        startsOpen: element.open,
        text: () => (text ??= `${source} ${ownText(element)}`),
      };
    });
  });
}

// Clusters are searched one by one, and so are left out of an entry's text.
function ownText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  return node.matches(".where, .names, footer") ? "" : [...node.childNodes].map(ownText).join(" ");
}

function offer(list, values) {
  list.append(...[...new Set(values)].filter(Boolean).sort().map((value) => new Option(value, value)));
}

// It names the clusters that match, of those that share a finding.
function nameClusters(label, matching, total, named) {
  if (!label) return;
  const titles = matching.slice(0, named).map((cluster) => cluster.title).join(", ");
  const text = matching.length > named ? `${titles} and ${matching.length - named} more` : titles;
  label.textContent = matching.length < total ? `${matching.length} of ${total} picked: ${text}` : text;
}

function drawEntries(entries, shown, matches, named) {
  const visible = new Set(shown);
  entries.forEach((entry) => (entry.element.hidden = !visible.has(entry)));
  const sections = new Map();
  for (const entry of shown) {
    if (!sections.has(entry.section)) sections.set(entry.section, { total: entry.clusters.length, where: new Set() });
    matches.get(entry).forEach((cluster) => sections.get(entry.section).where.add(cluster));
    nameClusters(entry.element.querySelector(".where"), matches.get(entry), entry.clusters.length, named);
  }
  all("section").forEach((section) => (section.hidden = !sections.has(section)));
  sections.forEach(({ total, where }, section) => nameClusters(section.querySelector("h3 .where"), [...where], total, named));
}

// The controls, the tiles and the line that is printed all say which filters are in force.
function drawFilters(form, view, result) {
  const inForce = filters.filter((name) => view[name]);
  for (const name of filters) {
    const field = form.elements[name];
    // A link made for another report may ask for what this one lacks.
    if (field.options && ![...field.options].some((option) => option.value === view[name])) offer(field, [view[name]]);
    if (field.value !== view[name]) field.value = view[name];
  }
  all(".tiles a").forEach((tile) => tile.setAttribute("aria-current", tile.dataset.mark === view.show));
  const wording = (name) => `${name} = ${form.elements[name].selectedOptions?.[0].text ?? view[name]}`;
  byID("in-force").textContent = inForce.length ? `Filters: ${inForce.map(wording).join(" · ")}` : "";
  byID("unfold").textContent = inForce.length ? `Filters (${inForce.length})` : "Filters";
  byID("matched").textContent = `${count(result.findings, "finding")} in ${count(result.clusters.size, "cluster")}`;

  const [message, clear] = byID("none").children;
  byID("none").hidden = result.entries.size > 0;
  clear.hidden = !inForce.length;
  message.textContent = inForce.length ? "No finding matches these filters." : "There are none.";
  if (view.clusters && !result.clusters.size) message.textContent += " Give each cluster by its whole name, by a glob such as prod-*, or by a label such as env=prod.";
}

function setUp(form) {
  const clusters = readClusters();
  const entries = readEntries(clusters);
  const [fold, more] = [byID("fold"), byID("more-entries")];
  let view, result, linked, shown, limit, typingIn;

  const drawTable = setUpTable(clusters, (name, source) => {
    go({ ...view, clusters: name, source: source || view.source, open: "", in: "" });
    reveal();
  });

  function draw(isPrinting) {
    const matching = [...result.entries.keys()];
    shown = matching.filter((entry, index) => isPrinting || index < limit || entry === linked);
    drawEntries(entries, shown, result.entries, isPrinting ? Infinity : namedClusters);
    drawTable(result, isPrinting);
    more.hidden = shown.length === matching.length;
    byID("shown").textContent = more.hidden ? "" : `the first ${shown.length} of ${matching.length} entries`;
    fold.hidden = !shown.length;
    nameFold();
  }
  const areAllOpen = () => shown.every((entry) => entry.element.open);
  const nameFold = () => (fold.textContent = areAllOpen() ? "Close all" : "Open all");

  function followAddress() {
    const before = view;
    view = viewOf(location.hash);
    if (filters.some((name) => view[name] !== before?.[name])) {
      [result, limit] = [applyFilters(view, entries, clusters), pageSize];
    }
    const isThere = (entry) => (view.in ? entry.clusters.some((cluster) => cluster.names[0] === view.in) : !entry.clusters.length);
    linked?.element.classList.remove("linked");
    linked = view.open ? [...result.entries.keys()].find((entry) => entry.name === view.open && isThere(entry)) : undefined;
    if (linked) {
      linked.element.open = true;
      linked.element.classList.add("linked");
      if (view.in) linked.element.querySelector(".title").dataset.in = view.in;
    }
    byID("lost").textContent = view.open && !linked ? `The link is to ${view.open}, which is not among these findings.` : "";
    drawFilters(form, view, result);
    draw();
  }

  // All that is typed into one field at a stretch is one step of Back.
  function go(next, field) {
    const isSameStep = hashOf(next) === hashOf(view) || (field && field === typingIn);
    history[isSameStep ? "replaceState" : "pushState"](null, "", hashOf(next));
    typingIn = field;
    followAddress();
  }

  function reveal() {
    if (linked) {
      linked.element.scrollIntoView({ block: "start" });
      linked.element.firstElementChild.focus({ preventScroll: true });
    } else if (hashOf(view) === "#") {
      scrollTo(0, 0);
    } else {
      scrollBy(0, byID("results").getBoundingClientRect().top);
    }
  }

  function setFilter(field) {
    go({ ...view, [field.name]: field.value, open: "", in: "" }, field.matches("input") ? field : undefined);
    // From far down a long list, a short one would be out of sight.
    if (byID("results").getBoundingClientRect().top < 0) scrollBy(0, byID("results").getBoundingClientRect().top);
  }

  function toggle(entry) {
    if ((entry.element.open = !entry.element.open)) {
      go({ ...view, open: entry.name, in: result.entries.get(entry)[0]?.names[0] ?? "" });
      entry.element.scrollIntoView({ block: "nearest" });
    } else if (entry === linked) {
      limit = Math.max(limit, [...result.entries.keys()].indexOf(entry) + 1);
      go({ ...view, open: "", in: "" });
    }
    nameFold();
  }

  function showMore() {
    const before = new Set(shown);
    limit += pageSize;
    draw();
    focus(shown.find((entry) => !before.has(entry)));
  }
  function focus(entry) {
    entry?.element.firstElementChild.focus({ preventScroll: true });
    entry?.element.scrollIntoView({ block: "nearest" });
  }
  const entryAround = (element) => shown.find((entry) => entry.element.contains(element));
  function step(by) {
    const index = Math.max(shown.indexOf(entryAround(document.activeElement)) + by, 0);
    index < shown.length ? focus(shown[index]) : showMore();
  }

  form.addEventListener("input", ({ target }) => setFilter(target));
  form.addEventListener("focusout", () => (typingIn = undefined));
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    go(viewOf("#"));
  });
  byID("unfold").addEventListener("click", ({ target }) => target.setAttribute("aria-expanded", form.classList.toggle("unfolded")));
  more.addEventListener("click", showMore);
  fold.addEventListener("click", () => {
    const open = !areAllOpen();
    result.entries.forEach((_, entry) => (entry.element.open = open));
    nameFold();
  });
  document.addEventListener("click", (event) => {
    const [link, summary] = [event.target.closest("a"), event.target.closest(".entry > summary")];
    if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      // A link in the header shows just what it counts, and that of an entry keeps the filters.
      const target = viewOf(link.hash);
      go(link.closest(".entry") ? { ...view, open: target.open, in: target.in } : target);
      reveal();
    } else if (summary) {
      event.preventDefault();
      toggle(entryAround(summary));
    }
  });

  const keys = { "/": () => form.elements.search.focus(), j: () => step(1), k: () => step(-1), Escape: () => form.reset() };
  const keysInField = {
    Enter: () => (shown.length ? focus(shown[0]) : byID("none").scrollIntoView({ block: "nearest" })),
    Escape: (field) => {
      [field.value, typingIn] = ["", undefined];
      setFilter(field);
    },
  };
  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const bound = target.matches("input, select") ? keysInField : keys;
    const opensList = key === "Enter" && target.matches("select");
    if (!Object.hasOwn(bound, key) || opensList || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    bound[key](target);
  });

  let closed = [];
  addEventListener("beforeprint", () => {
    draw(true);
    closed = shown.filter((entry) => !entry.element.open);
    closed.forEach((entry) => (entry.element.open = true));
  });
  addEventListener("afterprint", () => {
    closed.forEach((entry) => (entry.element.open = false));
    draw();
  });

  function arrive() {
    if (linked) linked.element.open = linked.startsOpen;
    typingIn = undefined;
    followAddress();
    document.documentElement.classList.remove("loading");
    reveal();
  }
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);

  offer(form.elements.source, entries.map((entry) => entry.source));
  offer(form.elements.state, entries.map((entry) => entry.state));
  offer(form.elements.who, entries.flatMap((entry) => entry.authors));
  offer(byID("cluster-choices"), clusters.flatMap(({ names, labels }) => [...names, ...[...labels].map((label) => label.join("="))]));
  form.hidden = byID("keys").hidden = false;
  arrive();
}

// Laying out all of a large fleet is what takes time, so nothing is laid out until most of it is hidden.
document.documentElement.classList.add("scripted", "loading");
addEventListener("DOMContentLoaded", () => setUp(byID("filters")));
