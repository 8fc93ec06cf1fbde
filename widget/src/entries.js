// From a reply to the rows that are shown. The shop has the last word on what can be added, and at what price.
//
// An entry has `ways`: one for each variant that the shopper may choose, each with the `items` to add.
import { hasNote } from "./claims.js";
import { digitsOf, roundedUp } from "./page.js";

const CLOSING = ["items", "bundles", "top_ups", "swaps"];
const MOST_WAYS = 60;

// Only these lists have a chooser. Elsewhere the first size would go in unasked.
export const mayChoose = (list) => list === "items" || list === "partial";
const closes = ({ list }) => list !== "partial";

export async function groupsOf(reply, progress, shown, quote) {
  const lists = progress.next ? [...CLOSING, "partial"] : ["items"], gap = progress.next && reply.gap;
  const listed = lists.flatMap((list) => (reply[list] ?? []).map((_, index) => ({ list, index })));
  const picks = !hasNote(reply, "not_calibrated") && reply.picks?.filter(({ list }) => lists.includes(list));
  const most = picks ? shown.top_picks : Infinity;
  // Asks the shop about a screenful at a time, until it has confirmed enough.
  async function firstConfirmed(places, count) {
    const waiting = places.map(({ list, index }) => entryOf(reply[list][index], list)), found = [];
    while (waiting.length && found.length < count) found.push(...await confirmed(waiting.splice(0, most), quote, gap));
    return found.slice(0, count);
  }
  // What closes the gap comes before what only narrows it.
  const entries = await firstConfirmed(picks ? [...picks.filter(closes), ...picks.filter((pick) => !closes(pick))] : listed, most);
  if (picks && gap && shown.min_chance === undefined && !entries.some(closes)) {
    // The shop turned down every pick that closes the gap, but it may take a less likely entry.
    const isUnpicked = ({ list, index }) => !picks.some((pick) => pick.list === list && pick.index === index);
    entries.unshift(...await firstConfirmed(listed.filter(closes).filter(isUnpicked), 1));
    entries.splice(most);
  }

  const isSure = ({ ways }) => !gap || !ways.some(({ items }) => items.some(({ estimated }) => estimated));
  const first = (list, count) => entries.filter((entry) => entry.list === list).slice(0, count);
  const closing = picks
    ? [entries.filter(closes), [], []]
    : [first("items", shown.top_n), first("bundles", shown.top_bundles), [...first("top_ups", 1), ...first("swaps", 1)]];
  const [items, bundles, topUps] = closing.map((each) => each.filter(isSure));
  return [
    [!gap ? "companions" : items.every(({ list }) => list === "items") ? "items" : "ways", items],
    [items.length ? "bundles" : "bundlesOnly", bundles],
    ["topUps", topUps],
    ["mayClose", closing.flat().filter((entry) => !isSure(entry))],
    ["partial", first("partial", shown.top_n)],
  ].filter(([, found]) => found.length);
}

function entryOf(entry, list) {
  // An item's own `needs_choice` says that no variant of ours can settle it. The entry's also says that no size is told.
  const own = (item) => ({ quantity: 1, ...item, ...item.choices?.find(({ item_id }) => item_id === item.item_id) });
  const items = (entry.items ?? [entry.add ?? entry]).map(own), { remove, remaining, extra_cost } = entry;
  const choices = mayChoose(list) && entry.choices?.length > 1 ? entry.choices : null;
  const wayOf = (choice) => {
    const isSamePrice = Number(choice.price) === Number(entry.price);
    return { items: [{ ...items[0], ...choice }], ...(isSamePrice && { remaining, extra_cost }) };
  };
  const ways = choices ? choices.map(wayOf) : [{ items, remove, remaining, extra_cost }];
  return { ...entry, list, items, ways, likeliest: entry.needs_choice ? null : entry.item_id };
}

async function confirmed(entries, quote, gap) {
  const quotes = quote && await quote(entries.flatMap(({ ways }) => ways));
  return entries.flatMap((entry) => {
    const ways = entry.ways.flatMap((way) => (quote ? asQuoted(way, quotes.shift(), entry.list, gap) : asListed(way)));
    return ways.length ? { ...entry, ways: ways.slice(0, MOST_WAYS) } : [];
  });
}

// With no shop to ask, what needs a choice is left to its own page.
function asListed(way) {
  const [{ needs_choice, url }] = way.items;
  if (!needs_choice) return way;
  return url && way.items.length === 1 ? { ...way, items: [{ ...way.items[0], choose: url }] } : [];
}

// A quote has each item's `price`, `variant_id` and page to `choose` on, and what they all `count` for.
function asQuoted(way, quote, list, gap) {
  if (!quote) return [];
  const items = way.items.map((item, at) => ({ ...item, estimated: false, ...quote.items[at] }));
  if ((items.length > 1 || way.remove) && items.some(({ choose }) => choose)) return [];
  const remaining = gap && roundedUp(gap - quote.counts, digitsOf(gap));
  if (gap && (list === "partial" ? !(remaining > 0 && quote.counts > 0) : remaining > 0)) return [];
  const isAsListed = gap && items.every((item, at) => Number(item.price) === Number(way.items[at].price));
  const quoted = { ...way, items, counts: quote.counts, remaining: list === "partial" ? remaining : null, extra_cost: isAsListed ? way.extra_cost : undefined };
  return mayChoose(list) && items[0].open?.length ? spelledOut(quoted) : quoted;
}

// WooCommerce's "any size" is one variant, whose `open` attributes the shopper fills in.
function spelledOut({ items: [{ open, ...item }], ...way }) {
  const choices = open.reduce((found, { attribute, label, values }) => found.flatMap((choice) => values.map(({ value, name }) => ({
    ...choice, options: { ...choice.options, [label]: name }, variation: [...choice.variation, { attribute, value }],
  }))), [{ ...item, choose: null, variation: [] }]);
  return choices.map((choice) => ({ ...way, items: [choice] }));
}
