// Any two revisions in one table, with the confirmed changes that lie between them.
"use strict";

(() => {
  const { amount, changeText, choice, element, load, narrow, route } = opperf;
  const figure = (text) => element("td", { className: "figure" }, text);

  route(async (site, target) => {
    const all = (await load("series")).map((series, number) => ({ ...series, number }));
    if (site.revisions.length < 2 || !all.length) {
      return target.replaceChildren(element("p", {}, "This needs two measured revisions."));
    }
    const options = site.revisions.map((one) => [one.id, `${one.name}  ${one.subject.slice(0, 40)}`]);
    const ids = [choice("base", "before", options, options.at(-2)[0]), choice("head", "after", options, options.at(-1)[0])];
    const places = ids.map((id) => site.revisions.findIndex((one) => one.id === id));
    const shown = narrow(all);
    const values = await Promise.all(ids.map((id) => load(`rev-${id}`)));

    const rows = shown.map((series) => {
      const pair = values.map((side) => side[series.number]);
      const changes = series.changes.filter((one) => one.head > Math.min(...places) && one.head <= Math.max(...places));
      const ratio = pair[0] && pair[1] ? pair[1] / pair[0] : null;
      return { series, pair, changes, ratio, size: Math.abs(Math.log(ratio ?? 1)) };
    }).filter(({ pair }) => pair.some((value) => value !== undefined));
    rows.sort((one, other) => Math.sign(other.changes.length) - Math.sign(one.changes.length) || other.size - one.size);

    const body = rows.map(({ series, pair, changes, ratio }) => {
      const { machine, device, dtype, metric } = series;
      const address = new URLSearchParams({ op: series.case.split("/")[0], metric, machine, device, dtype, case: series.case });
      return element("tr", {},
        element("td", {}, element("a", { href: `operator.html#${address}` }, series.case)),
        element("td", {}, site.metrics[metric]),
        pair.map((value) => figure(value === undefined ? "none" : value === null ? "failed" : amount(value, metric))),
        figure(ratio === null ? "" : `${ratio.toFixed(2)}×`),
        element("td", {}, changes.map((one) => element("div", {}, changeText(one), ` in ${site.revisions[one.head].name}`))));
    });
    const titles = ["case", "metric", ...places.map((at) => site.revisions[at].name), "ratio", "confirmed in between"];
    const head = titles.map((title, at) => element("th", { className: at >= 2 && at <= 4 ? "figure" : "" }, title));
    target.replaceChildren(element("div", { className: "scroll card", tabIndex: 0 },
      element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, body))));
  });
})();
