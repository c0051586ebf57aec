// The chart of one case: for each variant shown, its paired levels over asv's points, with its verdicts marked.
"use strict";

opperf.drawChart = (() => {
  const { amount, unitFor } = opperf;
  const PIXELS_A_TICK = 75, PIXELS_A_SLANTED_TICK = 24;
  const SYMBOLS = { worse: "triangle-up", better: "triangle-down", broken: "x", unsure: "circle-open" };
  const LINE_COLOURS = ["link", "second", "third", "text"];
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  // Plotly reads a little HTML in its labels.
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  // Only the levels of one chain are joined, since no step tells how two chains lie.
  function levelLine(series, site, scale, lineColour) {
    const byChain = Map.groupBy(Object.entries(series.levels), ([, level]) => level[3]);
    const drawn = [...byChain.values()].flatMap((chain) => [...chain, null]);
    const each = (make) => drawn.map((one) => one && make(Number(one[0]), ...one[1]));
    return {
      name: escaped(site.variants[series.variant]), x: each((at) => at), y: each((_, value) => value / scale), mode: "lines+markers",
      line: { color: lineColour, width: 2 }, marker: { size: site.revisions.length > 60 ? 2 : 6 }, hoverinfo: "text",
      error_y: {
        array: each((_, value, __, high) => (high - value) / scale), arrayminus: each((_, value, low) => (value - low) / scale),
        symmetric: false, color: lineColour, thickness: 1, width: site.revisions.length > 60 ? 0 : 3,
      },
      text: each((at, value) => `${escaped(site.revisions[at].name)}: ${amount(value, series.unit)}<br>${escaped(site.revisions[at].subject.slice(0, 60))}`),
    };
  }

  function traces(series, site, scale, lineColour) {
    const { revisions } = site;
    const measured = Object.entries(series.points).filter(([, [value]]) => value !== null);
    const raw = {
      x: measured.map(([at]) => Number(at)), y: measured.map(([, [value]]) => value / scale), mode: "markers", showlegend: false,
      marker: { color: colour("faint"), opacity: 0.45, size: revisions.length > 60 ? 3 : 8 }, hoverinfo: "text",
      text: measured.map(([at, [value]]) => `${escaped(revisions[at].name)}: ${amount(value, series.unit)} in asv, unpaired`),
    };
    const height = (at) => (series.levels[at]?.[0] ?? series.points[at]?.[0] ?? 0) / scale;
    const marks = {
      x: series.changes.map((one) => one.head), y: series.changes.map((one) => height(one.head)),
      mode: "markers", hoverinfo: "text", cliponaxis: false, showlegend: false,
      text: series.changes.map((one) => escaped(`${revisions[one.head].name}: ${one.text}, ${one.state}`)),
      marker: {
        size: 14, symbol: series.changes.map((one) => SYMBOLS[one.verdict]), line: { width: series.changes.map((one) => (one.verdict === "unsure" ? 2 : 0)) },
        color: series.changes.map((one) => colour(one.verdict === "broken" ? "worse" : one.verdict)),
      },
    };
    return [raw, levelLine(series, site, scale, lineColour), marks];
  }

  return (target, lines, site) => {
    const values = lines.flatMap((series) => [...Object.values(series.points), ...Object.values(series.levels)].map(([value]) => Math.abs(value)));
    // The axis reaches at least to the floor, or a few bytes of noise would fill the chart.
    const floor = Math.max(...lines.map((series) => series.floor ?? 0));
    const [scale, unit] = unitFor(Math.max(floor, ...values), lines[0].unit);
    const count = site.revisions.length;
    // Counted from the newest, so that it is always named.
    const room = target.clientWidth - PIXELS_A_TICK;
    const isSlanted = count * PIXELS_A_TICK > room;
    const every = Math.ceil(count / Math.max(2, Math.floor(room / (isSlanted ? PIXELS_A_SLANTED_TICK : PIXELS_A_TICK))));
    const ticks = site.revisions.map((_, at) => at).filter((at) => (count - 1 - at) % every === 0);
    const margin = Math.max(0.5, count * 0.04);
    const isTouch = matchMedia("(pointer: coarse)").matches; // a swipe must scroll the page, not zoom the chart
    const axis = { gridcolor: colour("rule"), zeroline: false, automargin: true };
    const data = lines.flatMap((series, at) => traces(series, site, scale, colour(LINE_COLOURS[at % LINE_COLOURS.length])));
    Plotly.newPlot(target, data, {
      showlegend: lines.length > 1, legend: { orientation: "h", y: 1.15 }, dragmode: isTouch ? false : "zoom",
      margin: { l: 10, r: 20, t: 15, b: 10 }, font: { color: colour("faint") },
      paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: {
        ...axis, range: [-margin, count - 1 + margin], fixedrange: isTouch, tickangle: isSlanted ? -50 : 0,
        tickvals: ticks, ticktext: ticks.map((at) => escaped(site.revisions[at].name)),
      },
      yaxis: { ...axis, rangemode: "tozero", ticksuffix: ` ${escaped(unit)}`, fixedrange: true,
        ...(floor > Math.max(...values) && { range: [0, floor / scale] }) },
    }, { responsive: true, displayModeBar: false });
  };
})();
