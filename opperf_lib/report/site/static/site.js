// What every page shares: search, data loading, and views kept in the address.
"use strict";

const opperf = (() => {
  const STALE_DAYS = 3;
  const MOST_NAMED = 12;
  const NARROWING = ["machine", "variant", "device", "dtype"]; // each one's options follow from those before it
  const SIGNS = { worse: "▲", better: "▼", broken: "✕", unsure: "?", new: "+", same: "=", skipped: "·", absent: "·", fails: "✕" };
  const UNITS = {
    seconds: [[1, "s"], [1e-3, "ms"], [1e-6, "µs"]],
    bytes: [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]],
  };
  const received = new Map();

  // Data comes as scripts, since a page opened from a file may not fetch.
  async function load(name) {
    if (!received.has(name)) {
      await new Promise((done) => document.head.append(element("script", { src: `data/${name}.js`, onload: done, onerror: done })));
    }
    if (!received.has(name)) throw new Error(`data/${name}.js could not be loaded. Reload the page; the site may have been published anew.`);
    return received.get(name);
  }

  // Children go in as nodes or as text, never as HTML.
  function element(tag, { label, ...properties }, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    if (label) made.dataset.label = label; // what a phone shows in the place of a column's title
    for (const child of children.flat(2)) if (child) made.append(child);
    return made;
  }

  function view() {
    const found = new URLSearchParams(location.hash.slice(1));
    const [machine, variant] = found.get("machine")?.split(" ") ?? [];
    if (variant) { // an address may give the two as one
      found.set("machine", machine);
      found.set("variant", variant);
    }
    return found;
  }

  function address(changes) {
    const next = view();
    for (const [key, value] of Object.entries(changes)) value ? next.set(key, value) : next.delete(key);
    return `#${next}`;
  }

  // A labelled choice that lives in the address. An option is a value, its text, and a test for other ways to name it.
  // Returns the value in force, and throws if the address names none of them.
  function choice(key, label, options, fallback = options[0][0]) {
    const wanted = view().get(key) || fallback;
    const found = options.find(([value]) => value === wanted) ?? options.find(([, , isNamed]) => isNamed?.(wanted));
    const select = element("select", { name: key }, options.map(([value, text]) => new Option(text, value)));
    select.value = found?.[0];
    select.onchange = () => {
      const dependent = NARROWING.includes(key) ? NARROWING.slice(NARROWING.indexOf(key) + 1) : [];
      location.hash = address({ ...Object.fromEntries(dependent.map((one) => [one, ""])), [key]: select.value });
    };
    document.getElementById("controls").append(element("label", { hidden: found && options.length === 1 }, label, select));
    if (found) return found[0];
    const known = options.map(([value]) => value).filter(Boolean);
    throw new Error(`This address gives "${wanted}" for "${label}", and there are no results for that. `
      + (known.length <= MOST_NAMED ? `There are for: ${known.join(", ")}.` : "Choose another above."));
  }

  const distinct = (series, key) => [...new Set(series.map((one) => one[key]))];

  // Offers the values that these series have for a key, and keeps those with the chosen one.
  function narrow(series, key) {
    const chosen = choice(key, key, distinct(series, key).map((value) => [value, value]));
    return series.filter((one) => one[key] === chosen);
  }

  function variantOptions(series, site) {
    const present = distinct(series, "variant");
    return Object.entries(site.variants).filter(([value]) => present.includes(value))
      .map(([value, name]) => [value, name, (word) => word === name]);
  }

  // The metrics that these series have. One that the address names stays, so that the page can say that it has no result.
  function metricOptions(series, site) {
    const present = [...distinct(series, "metric"), view().get("metric")];
    return Object.entries(site.metrics).filter(([name]) => present.includes(name)).map(([name, { words }]) => [name, words]);
  }

  // Draws the view now and whenever the address changes, one drawing at a time.
  function route(draw) {
    const [controls, target] = ["controls", "view"].map((id) => document.getElementById(id));
    const redraw = async () => {
      const focused = controls.contains(document.activeElement) && document.activeElement.name;
      target.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
      controls.replaceChildren();
      target.replaceChildren();
      try {
        await draw(await load("site"), target);
      } catch (error) {
        target.replaceChildren(element("p", { className: "card warning", role: "alert" }, error.message));
      }
      if (focused) controls.elements[focused]?.focus();
    };
    let queue = Promise.resolve();
    const schedule = () => { queue = queue.then(redraw); };
    controls.onsubmit = (event) => event.preventDefault();
    addEventListener("hashchange", schedule);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", schedule);
    schedule();
  }

  function unitFor(value, unit) {
    const units = UNITS[unit] ?? [[1, unit === "units" ? "" : unit]];
    return units.find(([scale]) => Math.abs(value) >= scale) ?? units.at(-1);
  }

  function amount(value, unit) {
    const [scale, symbol] = unitFor(Number(value.toPrecision(3)), unit);
    return `${Number((value / scale).toPrecision(3))} ${symbol}`.trim();
  }

  const command = (text) => element("pre", { tabIndex: 0 }, element("code", {}, text));
  const marked = (verdict, text) => element("b", { className: verdict }, `${SIGNS[verdict]} ${text}`);
  const cell = (label, ...content) => element("td", { className: "figure", label }, content);

  // A title is its text, and whether its column holds figures.
  function table(titles, rows) {
    const head = titles.map(([text, isFigure]) => element("th", { className: isFigure ? "figure" : "" }, text));
    return element("table", { className: "stack" }, element("thead", {}, element("tr", {}, head)), element("tbody", {}, rows));
  }

  // On "All changes", a revision may be given by its name or by its whole hash.
  function goToRevision() {
    const revisions = [...document.querySelectorAll(".revision")];
    const wanted = location.hash.slice(1);
    if (revisions.length) document.querySelector("[role=alert]")?.remove();
    if (!wanted || !revisions.length) return;
    const found = revisions.find((one) => [one.dataset.name, encodeURIComponent(one.dataset.name)].includes(wanted) || wanted.startsWith(one.id));
    if (found && found.id !== wanted) location.replace(`#${found.id}`);
    if (!found) revisions[0].before(element("p", { className: "card warning", role: "alert" }, `This history has no revision "${wanted}".`));
  }

  document.getElementById("search").onsubmit = (event) => {
    event.preventDefault();
    location.href = `operator.html#${new URLSearchParams({ op: event.target.elements.op.value.trim() })}`;
  };
  document.querySelector(".skip").onclick = (event) => {
    event.preventDefault(); // the address's fragment holds the view
    document.getElementById("content").focus();
  };
  const stale = document.getElementById("stale");
  const days = stale && Math.floor((Date.now() / 1000 - stale.dataset.published) / 86400);
  if (days >= STALE_DAYS) {
    stale.textContent = `! This site was last published ${days} days ago. Is the job still running?`;
    stale.hidden = false;
  }
  addEventListener("hashchange", goToRevision);
  goToRevision();

  const receive = (name, content) => received.set(name, content);
  return {
    address, amount, cell, choice, command, distinct, element, load, marked, metricOptions, narrow, receive, route, table,
    unitFor, variantOptions, view,
  };
})();
