// The verdict on two revisions from their paired levels. It follows `judge` in status/chaining.py.
"use strict";

opperf.chained = (base, head, rule) => {
  const [before, after] = [base, head].map(([value, reach, chain, height, variance, outputs]) => ({ value, reach, chain, height, variance, outputs }));
  if (before.chain !== after.chain) return undefined;
  let ratio, reach, hasChanged, isSame;
  if (rule.floor === null) {
    [ratio, reach] = [Math.exp(after.height - before.height), Math.sqrt(Math.abs(after.variance - before.variance))];
    const size = Math.abs(Math.log(ratio));
    hasChanged = size > Math.max(Math.log1p(rule.threshold), reach * rule.strictness);
    isSame = size + reach < Math.log(1 + 2 * rule.threshold);
  } else {
    [ratio, reach] = [Math.max(after.value, 1) / Math.max(before.value, 1), 0];
    const size = Math.abs(after.value - before.value);
    const least = Math.max(rule.floor, Math.min(after.value, before.value) * rule.threshold);
    [hasChanged, isSame] = [size - before.reach - after.reach > least, size <= least];
  }
  const improved = before.outputs === after.outputs ? "better" : "unsure";
  const verdict = !hasChanged ? (isSame ? "same" : "unsure") : (ratio > 1) === rule.higher_is_worse ? "worse" : improved;
  const values = [before.value, rule.floor === null ? before.value * ratio : after.value];
  return { verdict, ratio, ends: [ratio / Math.exp(reach), ratio * Math.exp(reach)], values, isChained: true };
};
