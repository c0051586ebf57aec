// One operator: a chart for each case, with its confirmed changes and its gaps.
"use strict";

(() => {
  const { amount, changeText, choice, element, load, narrow, route, unitFor, view } = opperf;
  const MOST_TICKS = 8;
  const SYMBOLS = { worse: "triangle-up", better: "triangle-down", broken: "x" };
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  const command = (text) => element("pre", { tabIndex: 0 }, element("code", {}, text));
  // Plotly reads a little HTML in its labels.
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  function listOperators(names, wanted, target) {
    const found = names.filter((name) => name.toLowerCase().includes(wanted.toLowerCase()));
    const links = (found.length ? found : names).map((name) =>
      element("li", {}, element("a", { href: `#${new URLSearchParams({ op: name })}` }, name)));
    const note = !names.length ? "Nothing has been measured yet."
      : !found.length ? `No tracked operator matches "${wanted}". These have results:`
      : wanted ? `Operators that match "${wanted}":` : "These operators have results:";
    target.replaceChildren(element("p", {}, note), element("ul", { className: "plain names card" }, links));
  }

  function drawChart(target, series, revisions) {
    const places = revisions.map((_, at) => at);
    const column = (index) => places.map((at) => series.points[at]?.[index] ?? null);
    const [values, highs] = [0, 1].map(column);
    const [scale, unit] = unitFor(Math.max(...values), series.metric);
    const scaled = (value) => (value === null ? null : value / scale);
    const reach = (ends) => ends.map((end, at) => (end === null ? 0 : Math.abs(end - values[at]) / scale));
    const line = {
      x: places, y: values.map(scaled), mode: "lines+markers", hoverinfo: "text",
      line: { color: colour("link"), width: 1.5 }, marker: { size: places.length > 60 ? 2 : 6 },
      error_y: { array: reach(highs), symmetric: false, arrayminus: reach(values), color: colour("faint"), thickness: 1, width: 0 },
      text: revisions.map((one, at) => (values[at] === null ? ""
        : `${escaped(one.name)}: ${amount(values[at], series.metric)}<br>${escaped(one.subject.slice(0, 60))}`)),
    };
    const marks = {
      x: series.changes.map((one) => one.head), y: series.changes.map((one) => scaled(values[one.head]) ?? 0),
      mode: "markers", hoverinfo: "text", cliponaxis: false,
      text: series.changes.map((one) => `${escaped(revisions[one.head].name)}: ${one.text}`),
      marker: {
        size: 14, symbol: series.changes.map((one) => SYMBOLS[one.verdict]),
        color: series.changes.map((one) => colour(one.verdict === "better" ? "better" : "worse")),
      },
    };
    const ticks = places.filter((at) => (places.length - 1 - at) % Math.ceil(places.length / MOST_TICKS) === 0);
    const axis = { gridcolor: colour("rule"), zeroline: false, automargin: true };
    Plotly.newPlot(target, [line, marks], {
      showlegend: false, margin: { l: 10, r: 10, t: 15, b: 10 }, font: { color: colour("faint") },
      paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: { ...axis, range: [-0.5, places.length - 0.5], tickvals: ticks, ticktext: ticks.map((at) => escaped(revisions[at].name)) },
      yaxis: { ...axis, rangemode: "tozero", ticksuffix: ` ${unit}`, fixedrange: true },
    }, { responsive: true, displayModeBar: false });
  }

  function gapNotes(series, revisions) {
    const byReason = new Map();
    revisions.forEach((revision, at) => {
      if ((series.points[at]?.[0] ?? null) !== null) return;
      const reason = revision.unbuilt ? "did not build"
        : series.gaps[at] ?? (series.points[at] ? "failed" : "not measured on this machine");
      byReason.set(reason, [...(byReason.get(reason) ?? []), revision.name]);
    });
    return [...byReason].map(([reason, names]) => {
      const which = names.length > 4 ? `${names.length} revisions from ${names[0]} to ${names.at(-1)}` : names.join(", ");
      return element("p", { className: "about" }, `No value for ${which}: ${reason}`);
    });
  }

  function caseCard(series, revisions, metricName) {
    const changes = series.changes.toSorted((one, other) => other.head - one.head).map((change) =>
      element("li", {}, element("details", { open: change.state === "open" },
        element("summary", { className: "change" }, changeText(change),
          ` in ${revisions[change.head].name}, against ${revisions[change.base].name}: ${change.state}`),
        change.commands.map(command))));
    const chart = element("div", { className: "chart", role: "img", ariaLabel: `${metricName} of ${series.case} by revision` });
    return element("article", { className: "card" },
      element("h2", {}, series.case), chart, gapNotes(series, revisions),
      changes.length ? element("ul", { className: "plain" }, changes) : command(series.command));
  }

  route(async (site, target) => {
    const names = Object.keys(site.operators);
    const wanted = view().get("op") ?? "";
    const name = names.find((one) => one === wanted) ?? names.findLast((one) => one.toLowerCase() === wanted.toLowerCase());
    target.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
    document.getElementById("name").textContent = name ?? "Operators";
    document.title = document.title.replace(/^[^·]*/, () => `${name ?? "Operators"} `);
    if (!name) return listOperators(names, wanted, target);

    const all = await load(site.operators[name]);
    const metric = choice("metric", "metric", Object.entries(site.metrics));
    const first = view().get("case");
    const shown = narrow(all).filter((one) => one.metric === metric)
      .sort((one, other) => (other.case === first) - (one.case === first));
    const cards = shown.map((series) => caseCard(series, site.revisions, site.metrics[metric]));
    const note = shown.length
      ? "Each point is asv's best sample, and its whisker spans the faster three quarters of the samples. Triangles mark changes confirmed in pairs."
      : `${name} has no results for ${site.metrics[metric]}.`;
    target.replaceChildren(element("p", { className: "about" }, note), ...cards);
    cards.forEach((card, at) => drawChart(card.querySelector(".chart"), shown[at], site.revisions));
  });
})();
