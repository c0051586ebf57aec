// Any two revisions, or two variants, with one net result a row: their direct verdict, or else that of the steps between them.
"use strict";

(() => {
  const { address, amount, cell, chained, choice, command, element, load, marked, metricOptions, narrow, route, table, variantOptions, view } = opperf;
  const NOT_JUDGED = "not judged";
  const ORDER = ["broken", "worse", "better", "new", "unsure", "fails", NOT_JUDGED, "same", "absent", "skipped"];
  const ABOUT_CHAINS = "A chained verdict joins the paired steps between the two, with their 95% intervals. It raises no alarm.";
  const OPPOSITE = { worse: "better", better: "worse", broken: "new", new: "broken" };
  const OF_A_MODEL = ["time_forward", "peakmem_total_forward", "first_call"];
  const keyOf = (series) => `${series.case}|${series.metric}`;
  const isModel = (row) => row.series.case.startsWith("model/");
  const digits = (ratio) => (ratio >= 100 ? ratio.toFixed(0) : ratio < 0.1 ? ratio.toPrecision(2) : ratio.toFixed(2));
  const quoted = (word) => (/^[\w.+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

  // In an address that is typed, the + of a wheel's version arrives as a space.
  const isSameName = (word, name) => word.replaceAll(" ", "+").replace(/^v/, "") === name.replace(/^v/, "");

  function chooseRevision(site, key, label, usual) {
    const options = site.revisions.map(({ id, name, subject }) =>
      [name, subject.includes(name) ? name : `${name}: ${subject.slice(0, 40)}`, (word) => word.toLowerCase().startsWith(id) || isSameName(word, name)]);
    const name = choice(key, label, options, site.revisions.at(usual).name);
    return site.revisions.find((one) => one.name === name);
  }

  // By the number of a series. What was judged the other way round is turned over.
  async function directVerdicts(site, base, head) {
    const stored = async (name) => (site.pairs.includes(name) ? Object.entries(await load(name)) : []);
    const found = new Map();
    for (const [number, [code, ratio, low, high, before, after]] of await stored(`pair-${head.id}-${base.id}`)) {
      const verdict = OPPOSITE[site.verdicts[code]] ?? site.verdicts[code];
      found.set(Number(number), { verdict, ratio: ratio && 1 / ratio, ends: [1 / high, 1 / low], values: [after, before], isTurned: true });
    }
    for (const [number, [code, ratio, low, high, before, after]] of await stored(`pair-${base.id}-${head.id}`)) {
      found.set(Number(number), { verdict: site.verdicts[code], ratio, ends: [low, high], values: [before, after] });
    }
    return found;
  }

  // `pair` is the series on each side, and `stored` each side's revision.
  function judged(pair, stored, direct) {
    const values = pair.map(({ number }, at) => stored[at].values[number]);
    const lacks = pair.map(({ number }, at) => stored[at].absent.includes(number));
    const found = direct.get(pair[1].number);
    // An operator that is taken away is broken, while one that an older release does not have yet is not.
    if (lacks.includes(true) && (!found || found.isTurned)) return { verdict: lacks.includes(false) ? "absent" : "skipped", values, lacks };
    if (found) return found;
    const levels = pair.map(({ number }, at) => stored[at].levels[number]);
    const joined = pair[0] === pair[1] && !levels.includes(undefined) && chained(...levels, pair[0].rule);
    if (joined) return joined;
    if (values.includes(null)) return { verdict: "fails", values };
    return { verdict: NOT_JUDGED, ratio: values[0] > 0 && values[1] > 0 ? values[1] / values[0] : null, values };
  }

  function sizeOf({ verdict, ratio, ends, values, series }, metric) {
    if (values.some((value) => typeof value !== "number")) return [];
    const gain = values[1] - values[0];
    const byGain = `${gain < 0 ? "" : "+"}${amount(gain, series.unit)}`;
    if (!metric.exact) return ratio ? [`${digits(ratio)}×`, `${digits(ends[0])} to ${digits(ends[1])}`] : [byGain];
    const isFar = Math.abs(Math.log(ratio)) > Math.log(1 + 2 * (series.rule?.threshold ?? 0));
    if (verdict === "same") return isFar ? [byGain, "under the floor"] : [];
    return [byGain, values.every((value) => value > (series.rule?.floor ?? 0)) && `${digits(ratio)}×`];
  }

  function netResult(row, metric, sides) {
    const { verdict, ratio, values, lacks, isChained } = row;
    const where = (flags) => sides.filter((_, at) => flags[at]).map((side) => side.title).join(" and ");
    if (verdict === "absent") return [element("span", { className: "same" }, `not in ${where(lacks)}`)];
    if (verdict === "fails") return [element("span", { className: "broken" }, `fails in ${where(values.map((value) => value === null))}`)];
    if (verdict === NOT_JUDGED) return [element("span", { className: "same" }, ratio && `${digits(ratio)}× `, element("small", {}, "unpaired"))];
    const [size, detail] = sizeOf(row, metric);
    return [marked(verdict, size ? `${verdict}, ${size}` : verdict), detail && element("small", {}, ` ${detail}`),
      isChained && " ", isChained && element("span", { className: "tag" }, "chained")];
  }

  function resultTable(rows, sides, site) {
    const body = rows.map((row) => {
      const { machine, variant, device, dtype, metric, unit, words, case: label } = row.series;
      const page = new URLSearchParams({ op: label.split("/")[0], case: label, metric, machine, variant, device, dtype });
      const shown = (value) => (value === undefined ? "none" : value === null ? "no value" : amount(value, unit));
      return element("tr", {},
        element("td", {}, element("a", { href: `operator.html#${page}` }, label), " ", element("small", {}, words)),
        element("td", { className: "net" }, netResult(row, site.metrics[metric], sides)),
        row.values.map((value, at) => cell(sides[at].title, shown(value))));
    });
    return table([["case"], ["net result"], ...sides.map((side) => [side.title, true])], body);
  }

  function howToJudge(site, sides, count) {
    const [base, head] = sides.map((side) => quoted(side.revision.name));
    const told = `${count} of these results ${count === 1 ? "has" : "have"} no verdict, so the counts above are not the whole answer. `
      + "An unpaired ratio is of asv's numbers, taken at different times, and noise alone can move it by half. ";
    if (sides[0].variant === sides[1].variant) {
      return [element("p", {}, `${told}To judge them in pairs and show that here:`), command(`asv continuous ${base} ${head}; asv publish`)];
    }
    const options = site.sideOptions[`${sides[0].variant} ${sides[1].variant}`];
    if (options === undefined) return [element("p", {}, `${told}These two variants cannot be run in pairs.`)];
    return [element("p", {}, `${told}To judge them in pairs:`), command(`opperf compare ${base} ${head} ${options}`.trim())];
  }

  function counts(rows) {
    const byVerdict = Map.groupBy(rows, (row) => row.verdict);
    return element("nav", { className: "tally", id: "counts", ariaLabel: "Results by verdict" }, [...byVerdict].map(([verdict, found]) =>
      element("a", { href: address({ verdict }), onclick: (event) => { event.currentTarget.href = address({ verdict }); } }, verdict === NOT_JUDGED ? verdict : marked(verdict, verdict), ` ${found.length}`)));
  }

  function filtered(rows, sides, site) {
    const verdict = choice("verdict", "verdict", [["", "any"], ...ORDER.map((one) => [one, one])]);
    const metric = choice("metric", "metric", [["", "any"], ...metricOptions(rows.map((row) => row.series), site)]);
    const input = element("input", { type: "search", name: "q", value: view().get("q") ?? "" });
    document.getElementById("controls").append(element("label", {}, "case contains", input));
    const card = element("section", { className: "card", id: "results" });
    const draw = () => {
      const kept = rows.filter((row) => (!verdict || row.verdict === verdict) && (!metric || row.series.metric === metric)
        && row.series.case.toLowerCase().includes(input.value.trim().toLowerCase()));
      const title = kept.length < rows.length ? `${kept.length} of ${rows.length} results` : `All ${rows.length} results`;
      card.replaceChildren(element("h2", {}, title), resultTable(kept, sides, site));
    };
    input.oninput = () => {
      history.replaceState(null, "", address({ q: input.value }));
      draw();
    };
    draw();
    return card;
  }

  function chooseSides(all, site) {
    const revisions = [chooseRevision(site, "base", "before", site.revisions.length > 1 ? -2 : -1), chooseRevision(site, "head", "after", -1)];
    const onMachine = narrow(all, "machine");
    const options = variantOptions(onMachine, site);
    const variant = choice("variant", "variant", options);
    const variants = [variant, choice("head_variant", "variant after", options.length > 1 ? [["", "the same"], ...options] : [["", ""]]) || variant];
    const shown = narrow(narrow(onMachine.filter((one) => variants.includes(one.variant)), "device"), "dtype");
    return revisions.map((revision, at) => ({
      revision, variant: variants[at],
      title: revision.name + (variants[0] === variants[1] ? "" : ` (${site.variants[variants[at]]})`),
      series: new Map(shown.filter((one) => one.variant === variants[at]).map((one) => [keyOf(one), one])),
    }));
  }

  route(async (site, target) => {
    const all = (await load("series")).map((series, number) => ({ ...series, number }));
    if (!all.length || (site.revisions.length < 2 && Object.keys(site.variants).length < 2)) {
      return target.append(element("p", {}, "This needs two measured revisions."));
    }
    const sides = chooseSides(all, site);
    const [base, head] = sides;
    if (base.title === head.title) return target.append(element("p", {}, "Choose two different revisions, or two variants."));
    const stored = await Promise.all(sides.map((side) => load(`rev-${side.revision.id}`)));
    const direct = base.variant === head.variant ? await directVerdicts(site, base.revision, head.revision) : new Map();

    const size = (row) => {
      const floor = row.series.rule?.floor; // bytes count from their floor, or a few that were none would lead
      return Math.abs(Math.log(floor && row.ratio ? (row.values[1] + floor) / (row.values[0] + floor) : row.ratio || 1));
    };
    const every = [...head.series].filter(([key]) => base.series.has(key))
      .map(([key, series]) => ({ series, ...judged(sides.map((side) => side.series.get(key)), stored, direct) }))
      .filter((row) => row.verdict !== NOT_JUDGED || row.values.some((value) => value !== undefined))
      .sort((one, other) => ORDER.indexOf(one.verdict) - ORDER.indexOf(other.verdict) || size(other) - size(one));
    const byKey = new Map(every.map((row) => [keyOf(row.series), row]));
    const onlyFollows = (row) => {
      const leader = byKey.get(keyOf({ ...row.series, metric: site.metrics[row.series.metric].leader }));
      const isNoLarger = leader && size(row) <= size(leader) + Math.log(1 + 2 * (row.series.rule?.threshold ?? 0));
      return isNoLarger && leader.verdict === row.verdict && ["worse", "better", "unsure"].includes(row.verdict);
    };
    // One slowdown is one row, unless its long run is asked for.
    const rows = every.filter((row) => row.series.metric === view().get("metric") || !onlyFollows(row));
    const rank = (row) => [...OF_A_MODEL, row.series.metric].indexOf(row.series.metric);
    const models = rows.filter((row) => isModel(row) && (OF_A_MODEL.includes(row.series.metric) || ["broken", "worse"].includes(row.verdict)))
      .sort((one, other) => one.series.case.localeCompare(other.series.case) || rank(one) - rank(other));
    const notJudged = rows.filter((row) => row.verdict === NOT_JUDGED).length;
    target.append(...[
      element("section", { className: "card" }, element("h2", {}, `${head.title} against ${base.title}`), counts(rows),
        rows.some((row) => row.isChained) && element("p", { className: "about" }, ABOUT_CHAINS), notJudged > 0 && howToJudge(site, sides, notJudged)),
      models.length && !view().get("verdict")
        && element("section", { className: "card", id: "models" }, element("h2", {}, "Models"), resultTable(models, sides, site)),
      filtered(rows, sides, site),
    ].filter(Boolean));
  });
})();
