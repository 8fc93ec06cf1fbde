// What may be promised. The shop has the last word on what a cart has earned and what can be added.
//
// A cart's `shipping` holds what the shop can tell: whether free shipping `applies` to this shopper at
// all, whether it `isFree` now, and its own `gap` and `counted` total.
const FREE_SHIPPING = { free_shipping: true };
const NUMBERS = { top_n: 3, top_bundles: 2, max_quantity: 1, max_bundle_size: 4 };
// The shop may turn some suggestions down, so more are asked for than are shown.
const SPARES = 3;

export const hasNote = ({ notes }, wanted) => notes.some(({ code }) => code === wanted);

export function requestFor(cart, attribute, isQuoted) {
  const { shipping = {}, lines, priceFactor } = cart;
  const request = { cart: lines, price_factor: priceFactor, max_overshoot: attribute("max-overshoot") || undefined };
  for (const [field, usual] of Object.entries(NUMBERS)) request[field] = Number(attribute(field.replaceAll("_", "-")) || usual);
  const shown = { ...request, top_picks: Number(attribute("top-picks") || 4) };
  const wantsPicks = !attribute("top-n") && !attribute("top-bundles");
  if (wantsPicks) Object.assign(request, { top_picks: Math.min(shown.top_picks * SPARES, 100), min_chance: attribute("min-chance") ? Number(attribute("min-chance")) : undefined });
  request.customer_token = cart.customerToken || attribute("customer-token") || undefined;
  if (isQuoted || wantsPicks) {
    request.top_n = Math.max(request.top_n, Math.min(request.top_n * SPARES, 10));
    request.top_bundles = Math.min(request.top_bundles * SPARES, 10);
  }
  if (attribute("promotion")) request.promotion = attribute("promotion");
  else if (shipping.gap) request.gap = shipping.gap;
  else if (attribute("threshold") && shipping.applies !== false) {
    request[shipping.isFree ? "gap" : "threshold"] = shipping.isFree ? "0" : attribute("threshold");
  }
  return { request, shown };
}

export function standingOf({ gap, subtotal, promotion }, { shipping = {} }) {
  const isOpen = Number(gap) > 0;
  function vetted(reward, isGranted) {
    if (!reward) return null;
    // There, `save` is what the shipping would have cost, and no second reward.
    if (promotion?.kind === "free_shipping") reward = { ...reward, save: null };
    if (!reward.free_shipping || (shipping.applies !== false && isGranted)) return reward;
    return Number(reward.save) > 0 ? { save: reward.save } : null;
  }
  const isInReach = !shipping.isFree && !(Number(shipping.gap) > Number(gap));
  const earned = vetted(promotion ? promotion.earned : gap !== null && !isOpen && FREE_SHIPPING, shipping.isFree !== false);
  const next = isOpen && vetted(promotion ? promotion.next : FREE_SHIPPING, isInReach);
  const counted = Number(promotion?.counted ?? shipping.counted ?? subtotal);
  return { earned, next, gap, percent: next ? Math.floor((100 * counted) / (counted + Number(gap))) : 100 };
}

// The reply's suggestions as titled groups of entries, each with the `items` to add.
export async function groupsOf(reply, standing, shown, quote) {
  const lists = standing.next ? ["items", "bundles", "top_ups", "partial"] : ["items"];
  const picks = !hasNote(reply, "not_calibrated") && reply.picks;
  let entries = (picks || lists.flatMap((list) => reply[list].map((_, index) => ({ list, index }))))
    .filter(({ list }) => lists.includes(list))
    .map(({ list, index }) => {
      const entry = reply[list][index];
      return { ...entry, list, items: (entry.items || [entry]).map((item) => ({ quantity: 1, ...item })) };
    });
  if (quote) {
    const quotes = await quote(entries.map(({ items }) => items));
    entries = entries.flatMap((entry, at) => confirmed(entry, quotes[at], standing.next && reply.gap) || []);
  }
  const isSure = ({ items }) => !standing.next || !items.some(({ estimated }) => estimated);
  if (picks) entries = entries.slice(0, shown.top_picks);
  const first = (list, count) => entries.filter((entry) => entry.list === list).slice(0, count);
  const closing = picks
    ? [entries.filter(({ list }) => list !== "partial"), [], []]
    : [first("items", shown.top_n), first("bundles", shown.top_bundles), first("top_ups", 1)];
  const [items, bundles, topUps] = closing.map((each) => each.filter(isSure));
  return [
    [standing.next ? "items" : "companions", items],
    [items.length ? "bundles" : "bundlesOnly", bundles],
    ["topUps", topUps],
    ["mayClose", closing.flat().filter((entry) => !isSure(entry))],
    ["partial", first("partial", shown.top_n)],
  ].filter(([, found]) => found.length);
}

// A quote has each item's `price`, `variant_id` and page to `choose` on, and what they all `count` for.
function confirmed(entry, quote, gap) {
  if (!quote) return null;
  const items = entry.items.map((item, at) => ({ ...item, estimated: false, ...quote.items[at] }));
  if (items.length > 1 && items.some(({ choose }) => choose)) return null;
  if (!gap) return { ...entry, items, remaining: null, extra_cost: undefined };
  const remaining = (gap - quote.counts).toFixed(gap.split(".")[1]?.length ?? 0);
  const isAsQuoted = items.every((item, at) => Number(item.price) === Number(entry.items[at].price));
  const quoted = { ...entry, items, extra_cost: isAsQuoted ? entry.extra_cost : undefined };
  if (entry.list === "partial") return remaining > 0 && quote.counts > 0 && { ...quoted, remaining };
  return remaining <= 0 && quoted;
}
