"use strict";
// What the filters match. Nothing in this part touches the page.

// A glob is as on the command line: *, ? and [a-z]. One that is malformed matches only itself.
function globMatcher(glob) {
  const wildcard = (part) => (part[0] === "*" ? ".*" : part === "?" ? "." : part.length > 1 ? part : `\\${part}`);
  try {
    const pattern = new RegExp(`^${glob.replace(/\*+|\[[^\]]+\]|[?\\^$.+()[\]{}|]/g, wildcard)}$`, "u");
    return (text) => text === glob || pattern.test(text);
  } catch {
    return (text) => text === glob;
  }
}

// A cluster must match one of the names and globs, if there are any, and each KEY=VALUE and KEY!=VALUE.
function pickClusters(text, clusters) {
  const names = new Set(clusters.flatMap((cluster) => cluster.names));
  // A name may itself have a comma, a space or an equals sign.
  const split = (separator) => (part) => (names.has(part.trim()) ? [part.trim()] : part.split(separator));
  const [byName, byLabel] = [[], []];
  for (const term of [text].flatMap(split(",")).flatMap(split(/\s+/)).filter(Boolean)) {
    const [, key, operator, value] = (!names.has(term) && term.match(/^(.+?)(!=|==?)(.*)$/)) || [];
    const matches = globMatcher(value ?? term);
    if (key) {
      byLabel.push(({ labels }) => (labels.has(key) && matches(labels.get(key))) !== (operator === "!="));
    } else {
      byName.push((cluster) => cluster.names.some(matches));
    }
  }
  return clusters.filter((cluster) => (!byName.length || byName.some((test) => test(cluster))) && byLabel.every((test) => test(cluster)));
}

// A word or a "phrase" must start where a word of the text does: "map" finds ConfigMap, and "ap" does not.
function searchTerms(search) {
  const terms = [...search.matchAll(/["“”]([^"“”]*)["“”]?|\S+/g)].map(([word, phrase]) => (phrase ?? word).trim());
  return terms.filter(Boolean).map((term) => {
    const pattern = new RegExp(`(?=${term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+")})`, "giu");
    const isWithinWord = (pair) => /^[\p{Ll}\p{Lu}\p{N}]{2}$/u.test(pair) && !/^\p{Ll}\p{Lu}$/u.test(pair);
    return (text) => {
      for (const { index } of text.matchAll(pattern)) {
        if (index === 0 || !isWithinWord(text.slice(index - 1, index + 1))) return true;
      }
      return false;
    };
  });
}

// It returns the matching entries, each with the clusters in which it matches; the clusters for
// the table, each with its count of matching findings by source; and the count of all matching findings.
function applyFilters(view, entries, clusters) {
  const mark = view.show === "in-sync" ? "" : view.show;
  const picked = new Set(pickClusters(view.clusters, clusters).filter((cluster) => view.show !== "in-sync" || cluster.isInSync));
  const picksClusters = view.clusters.trim() || view.show === "in-sync";
  const terms = searchTerms(view.search).map((isIn) => ({ isIn, clusters: new Set(clusters.filter((cluster) => isIn(cluster.title))) }));

  const choosesFindings = Boolean(mark || view.source || view.state || view.who);
  const result = { entries: new Map(), clusters: new Map(), findings: 0, isNarrowed: choosesFindings || terms.length > 0 };
  if (!choosesFindings) {
    // A cluster without findings still has its row.
    picked.forEach((cluster) => terms.every((term) => term.clusters.has(cluster)) && result.clusters.set(cluster, new Map()));
  }
  for (const entry of entries) {
    const chosen = [[mark, entry.marks], [view.source, [entry.source]], [view.state, [entry.state]], [view.who, entry.authors]];
    if (chosen.some(([value, values]) => value && !values.includes(value))) continue;
    // A term that the entry lacks may be in the name of a cluster.
    const lacking = terms.filter((term) => !term.isIn(entry.text()));
    const where = entry.clusters.filter((cluster) => picked.has(cluster) && lacking.every((term) => term.clusters.has(cluster)));
    const matchesForFleet = !entry.clusters.length && !picksClusters && !lacking.length;
    if (!where.length && !matchesForFleet) continue;
    result.entries.set(entry, where);
    result.findings += entry.count * Math.max(where.length, 1);
    for (const cluster of where) {
      const bySource = result.clusters.get(cluster) ?? new Map();
      result.clusters.set(cluster, bySource.set(entry.source, (bySource.get(entry.source) ?? 0) + entry.count));
    }
  }
  return result;
}
