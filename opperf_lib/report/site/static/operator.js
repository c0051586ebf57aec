// One operator: for each case a chart, its verdicts, its gaps and its values.
"use strict";

(() => {
  const { address, amount, cell, choice, command, distinct, drawChart, element, load, marked, metricOptions, narrow, route, table, variantOptions, view } = opperf;
  const ALL_VARIANTS = "*";
  const operatorOf = (label) => label.split("/")[0];
  const valueAt = (series, at) => (series.points[at] ?? series.levels[at])?.[0] ?? null;
  const link = (target, text) => element("a", { href: `#${new URLSearchParams(target)}` }, text);

  // People type an operator as they call it, as in mx.nd.relu, and with or without its capitals and underscores.
  const bare = (text) => text.replace(/^(mx|mxnet)\./i, "").replace(/^(nd|ndarray|sym|symbol|F)\./, "").replace(/^numpy\./, "np.").replace(/\(.*$/, "");
  const squeezed = (text) => text.toLowerCase().replace(/[\s_-]/g, "");

  // An operator by its name or another of MXNet's names for it, or a case by its label. The exact spelling wins.
  function find(site, wanted) {
    const known = [
      ...Object.keys(site.operators).toReversed().map((name) => [name, { op: name }]),
      ...Object.entries(site.aliases).filter(([, name]) => Object.hasOwn(site.operators, name)).map(([alias, name]) => [alias, { op: name }]),
      ...site.labels.map((label) => [label, { op: operatorOf(label), case: label }]),
    ];
    const found = known.find(([name]) => name === wanted) ?? known.find(([name]) => name === bare(wanted))
      ?? known.find(([name]) => squeezed(name) === squeezed(bare(wanted)));
    return found?.[1];
  }

  function searchResults(site, wanted) {
    const words = bare(wanted).split(/[\s_]+/).map(squeezed);
    const matches = (text) => words.every((word) => squeezed(text).includes(word));
    const names = Object.keys(site.operators);
    const aliased = Object.entries(site.aliases).filter(([alias]) => matches(alias)).map(([, name]) => name);
    const operators = names.filter((name) => matches(name) || aliased.includes(name));
    const labels = site.labels.filter((label) => matches(label) && !operators.includes(operatorOf(label)));
    const found = [...operators.map((op) => link({ op }, op)), ...labels.map((label) => link({ op: operatorOf(label), case: label }, label))];
    const note = !names.length ? "Nothing has been measured yet."
      : !found.length ? `No tracked operator or case matches "${wanted}". These have results:`
      : wanted ? `Operators and cases that match "${wanted}":` : "These operators have results:";
    const links = found.length ? found : names.map((op) => link({ op }, op));
    return [element("p", {}, note), element("ul", { className: "plain names card" }, links.map((one) => element("li", {}, one)))];
  }

  function whyNoValue(series, revision, at) {
    if (revision.unbuilt) return "did not build";
    return series.gaps[at] ?? (series.points[at] ? "failed" : "not measured on this machine");
  }

  function gapNotes(series, revisions, prefix) {
    const gaps = [...revisions.entries()].filter(([at]) => valueAt(series, at) === null);
    return [...Map.groupBy(gaps, ([at, revision]) => whyNoValue(series, revision, at))].map(([reason, found]) => {
      const names = found.map(([, revision]) => revision.name);
      const which = names.length > 4 ? `${names.length} revisions from ${names[0]} to ${names.at(-1)}` : names.join(", ");
      return element("p", { className: "about" }, `${prefix}No value for ${which}: ${reason}`);
    });
  }

  function verdictItems(series, revisions, prefix) {
    return series.changes.toSorted((one, other) => other.head - one.head).map((change) =>
      element("li", {}, element("details", { open: change.isOpen },
        element("summary", {}, prefix, marked(change.verdict, change.text),
          ` in ${revisions[change.head].name}, against ${revisions[change.base].name}: ${change.state}`),
        change.remark && element("p", {}, change.remark),
        change.cause && element("p", { className: "cause" }, `${change.cause[0]} `, element("a", { href: change.cause[1] }, "Evidence")),
        change.commands.map(command))));
  }

  function valueTable(lines, site) {
    const { unit, words } = lines[0];
    const titles = lines.map((series) => (lines.length > 1 ? site.variants[series.variant] : words));
    const rows = site.revisions.map((revision, at) => element("tr", {}, element("td", {}, revision.name),
      lines.map((series, column) => {
        const value = valueAt(series, at);
        return cell(titles[column], value === null ? whyNoValue(series, revision, at).split(":")[0] : amount(value, unit));
      })));
    return table([["revision"], ...titles.map((title) => [title, true])], rows.toReversed());
  }

  // A spreadsheet would run text that starts like a formula.
  const csvField = (value) => (typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : value ?? "");

  function download(lines, site) {
    const columns = ["revision", "case", "metric", "machine", "variant", "device", "dtype", "value", "upper_quartile", "unit", "note"];
    const rows = lines.flatMap((series) => site.revisions.map((revision, at) => {
      const [value, high] = [valueAt(series, at), series.points[at]?.[1]];
      return [revision.name, series.case, series.metric, series.machine, site.variants[series.variant], series.device, series.dtype,
        value, high, series.unit, value === null ? whyNoValue(series, revision, at) : ""];
    }));
    const text = [columns, ...rows].map((row) => `${row.map(csvField).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    element("a", { href, download: `${lines[0].case}-${lines[0].metric}.csv`.replace(/[^\w.-]+/g, "_") }).click();
  }

  function caseCard(lines, site) {
    const [{ case: label, words }] = lines;
    const prefix = (series) => (lines.length > 1 ? `${site.variants[series.variant]}: ` : "");
    const values = element("details", { className: "values" }, element("summary", {}, "Values"),
      element("button", { type: "button", onclick: () => download(lines, site) }, "Download CSV"));
    values.addEventListener("toggle", () => values.append(valueTable(lines, site), command(lines[0].command)), { once: true });
    return element("article", { className: "card" },
      element("h2", {}, element("a", { href: address({ case: label }) }, label)),
      element("div", { className: "chart", role: "img", ariaLabel: `${words} of ${label} by revision` }),
      lines.map((series) => gapNotes(series, site.revisions, prefix(series))),
      element("ul", { className: "plain" }, lines.map((series) => verdictItems(series, site.revisions, prefix(series)))),
      values);
  }

  function chosenSeries(all, site) {
    const label = choice("case", "case", [["", "all cases"], ...distinct(all, "case").map((one) => [one, one])]);
    const ofCase = all.filter((one) => !label || one.case === label);
    const metrics = metricOptions(ofCase, site);
    const [usual] = metrics.find(([name]) => ofCase.some((one) => one.metric === name));
    const metric = choice("metric", "metric", metrics, usual);
    const onMachine = narrow(all, "machine");
    const variants = variantOptions(onMachine, site);
    const variant = choice("variant", "variant", variants.length > 1 ? [...variants, [ALL_VARIANTS, "all, in one chart"]] : variants);
    const ofVariant = onMachine.filter((one) => variant === ALL_VARIANTS || one.variant === variant);
    const shown = narrow(narrow(ofVariant, "device"), "dtype").filter((one) => ofCase.includes(one) && one.metric === metric);
    return { shown, label, metric };
  }

  route(async (site, target) => {
    const wanted = view().get("op") || view().get("case") || "";
    const found = find(site, wanted);
    document.getElementById("name").textContent = found?.op ?? "Operators";
    document.title = document.title.replace(/^[^·]*/, () => `${found?.op ?? "Operators"} `);
    if (!found) return target.append(...searchResults(site, wanted));
    history.replaceState(null, "", address(found));

    const { shown, label, metric } = chosenSeries(await load(site.operators[found.op]), site);
    const byCase = [...Map.groupBy(shown, (series) => series.case).values()];
    const cards = byCase.map((lines) => caseCard(lines, site));
    const note = shown.length
      ? `On ${shown[0].machine}, ${shown[0].device}, ${shown[0].dtype}. The line joins the paired steps, each with its 95% interval. The grey points behind it are asv's best samples. `
        + "Triangles mark changes confirmed in pairs, and rings unsure results."
      : `${label || found.op} has no results for ${site.metrics[metric].words} under these conditions.`;
    target.append(element("p", { className: "about" }, note), ...cards);
    cards.forEach((card, at) => drawChart(card.querySelector(".chart"), byCase[at], site));
  });
})();
