// What may be promised. The shop has the last word on what a cart has earned.
//
// A cart's `shipping` holds what the shop can tell: whether free shipping `applies` to this shopper at
// all, whether it `isFree` now, whether a rate that `isPaid` is chosen, and its own `gap` and `counted` total.
import { digitsOf, look } from "./page.js";

const FREE_SHIPPING = { free_shipping: true };
const NUMBERS = { top_n: 3, top_bundles: 2, max_quantity: 1, max_bundle_size: 4 };
// The shop may turn some suggestions down, so more are asked for than are shown.
const SPARES = 3;

export const hasNote = ({ notes }, wanted) => notes.some(({ code }) => code === wanted);

export function requestFor(cart, attribute, { quote, canSwap }) {
  const { shipping = {}, lines, priceFactor, country, currency } = cart;
  const rate = Number(cart.rate) && Number(cart.rate) !== 1 ? String(cart.rate) : undefined;
  const placement = attribute("placement") || (attribute("lazy") === null ? "cart" : "drawer");
  const request = { cart: lines, price_factor: priceFactor, max_overshoot: attribute("max-overshoot") || undefined, choices: true, country, currency, rate, placement };
  for (const [field, usual] of Object.entries(NUMBERS)) request[field] = Number(attribute(field.replaceAll("_", "-")) || usual);
  const shown = { ...request, top_picks: Number(attribute("top-picks") || look.rows || 4) };
  const wantsPicks = !attribute("top-n") && !attribute("top-bundles");
  if (wantsPicks) Object.assign(request, { top_picks: Math.min(shown.top_picks * SPARES, 100), min_chance: attribute("min-chance") ? Number(attribute("min-chance")) : undefined });
  request.customer_token = cart.customerToken || attribute("customer-token") || undefined;
  if (canSwap && placement !== "product") request.top_swaps = 2;
  if (quote || wantsPicks) {
    request.top_n = Math.max(request.top_n, Math.min(request.top_n * SPARES, 10));
    request.top_bundles = Math.min(request.top_bundles * SPARES, 10);
  }
  // A platform's tag has its threshold in the store's currency, which is never carried into another.
  const isAbroad = !cart.ownThreshold && (rate || (look.currency && currency && currency !== look.currency));
  if (isAbroad) request.max_overshoot = undefined;
  if (attribute("promotion")) request.promotion = attribute("promotion");
  else if (shipping.gap) request.gap = shipping.gap;
  else if (attribute("threshold") && shipping.applies !== false && !isAbroad) {
    request[shipping.isFree ? "gap" : "threshold"] = shipping.isFree ? "0" : attribute("threshold");
  }
  return { request, shown };
}

export function progressOf({ gap, subtotal, promotion }, { shipping = {}, hasProduct }) {
  const isOpen = Number(gap) > 0;
  function vetted(reward, isGranted) {
    if (!reward) return null;
    // There, a label words the one reward, and `save` is no second one. In a tier the label is a gift.
    if (promotion?.kind === "free_shipping") reward = { ...reward, save: null };
    if (promotion?.kind === "tiers") reward = { ...reward, gift: reward.label, label: null };
    if (!reward.free_shipping || (shipping.applies !== false && isGranted)) return reward;
    return Number(reward.save) > 0 || reward.gift ? { save: reward.save, gift: reward.gift } : null;
  }
  const isInReach = !shipping.isFree && !(Number(shipping.gap) > Number(gap));
  const earned = vetted(promotion ? promotion.earned : gap !== null && !isOpen && FREE_SHIPPING, shipping.isFree !== false);
  const next = isOpen && vetted(promotion ? promotion.next : FREE_SHIPPING, isInReach);
  const counted = Number(promotion?.counted ?? shipping.counted ?? subtotal);
  const percent = next ? Math.floor((100 * counted) / (counted + Number(gap))) : 100;
  return { earned, next, gap, percent, hasProduct, isUnchosen: earned?.free_shipping && shipping.isPaid };
}

// On a product's page: the cart as it would be with that product, and a way to quote on top of it.
export async function withProduct(cart, adapter) {
  const product = { quantity: 1, ...adapter.product() }, { variant_id, quantity } = product;
  if (!adapter.quote) return product.item_id && { cart: { ...cart, hasProduct: true, lines: [...cart.lines, product] } };
  const [own] = Number(variant_id) ? await adapter.quote([{ items: [product] }]) : [];
  if (!own) return null;
  const { price } = own.items[0], total = (own.gap === undefined ? own.counts : price * quantity).toFixed(digitsOf(price));
  const shipping = own.gap === undefined ? { applies: cart.shipping?.applies || undefined } : { applies: own.gap !== null, gap: own.gap, counted: own.counted };
  async function quote(entries) {
    const quotes = await adapter.quote(entries.map(({ items }) => ({ items: [product, ...items] })));
    return quotes.map((both) => both && { items: both.items.slice(1), counts: own.gap ? own.gap - (both.gap ?? own.gap) : both.counts - own.counts });
  }
  return { cart: { ...cart, shipping, hasProduct: true, lines: [...cart.lines, { item_id: variant_id, variant_id, quantity, total }] }, quote };
}
