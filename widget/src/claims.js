// What may be promised. The shop has the last word on what a cart has earned.
//
// A cart's `shipping` holds what the shop can tell: whether free shipping `applies` to this shopper at
// all, whether it `isFree` now, whether a rate that `isPaid` is chosen, and its own `gap` and `counted` total.
import { digitsIn, look, roundedDown, roundedUp } from "./page.js";

const FREE_SHIPPING = { free_shipping: true };
// The shop may turn some suggestions down, so more are asked for than are shown.
const SPARES = 3;

export const hasNote = ({ notes }, wanted) => notes.some(({ code }) => code === wanted);

// Returns the request, and how much of its reply is `shown`.
export function requestFor(cart, attribute, { quote, canSwap }) {
  const number = (name, usual) => (attribute(name) ? Number(attribute(name)) : usual);
  const shown = {
    top_n: number("top-n", 3),
    top_bundles: number("top-bundles", 2),
    top_picks: number("top-picks", look.rows || 4),
    min_chance: number("min-chance"),
  };
  const placement = attribute("placement") || (attribute("lazy") === null ? "cart" : "drawer");
  const wantsPicks = !attribute("top-n") && !attribute("top-bundles"), spares = quote || wantsPicks ? SPARES : 1;
  const request = {
    ...amountsOf(cart, attribute),
    ...(wantsPicks && { top_picks: Math.min(shown.top_picks * SPARES, 100), min_chance: shown.min_chance }),
    top_n: Math.max(shown.top_n, Math.min(shown.top_n * spares, 10)),
    top_bundles: Math.min(shown.top_bundles * spares, 10),
    top_swaps: canSwap && placement !== "product" ? 2 : undefined,
    max_quantity: number("max-quantity", 1),
    max_bundle_size: number("max-bundle-size", 4),
    customer_token: cart.customerToken || attribute("customer-token") || undefined,
    choices: true,
    placement,
  };
  return { request, shown };
}

// A shop may keep more decimals than its currency has. They are never rounded in the cart's favour.
function amountsOf(cart, attribute) {
  const { shipping = {}, country, currency } = cart, digits = digitsIn(currency);
  const down = (amount) => (amount == null ? undefined : roundedDown(amount, digits));
  const rate = Number(cart.rate) && Number(cart.rate) !== 1 ? String(cart.rate) : undefined;
  // A platform's tag has its amounts in the store's currency, which are never carried into another.
  const isAbroad = !cart.ownThreshold && (rate || (look.currency && currency && currency !== look.currency));
  const stated = (name) => (!isAbroad && attribute(name)) || undefined;
  function target() {
    if (attribute("promotion")) return { promotion: attribute("promotion") };
    if (shipping.gap) return { gap: roundedUp(shipping.gap, digits) };
    if (!stated("threshold") || shipping.applies === false) return {};
    return shipping.isFree ? { gap: "0" } : { threshold: stated("threshold") };
  }
  const lines = cart.lines.map((line) => ({ ...line, total: down(line.total), unit_price: down(line.unit_price) }));
  return { cart: lines, price_factor: cart.priceFactor, max_overshoot: stated("max-overshoot"), country, currency, rate, ...target() };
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
// There is neither while no variant is chosen, or the shop would refuse it.
export async function withProduct(cart, adapter) {
  const product = { quantity: 1, ...adapter.product() }, { variant_id, quantity } = product;
  if (!adapter.quote) return product.item_id ? { cart: { ...cart, hasProduct: true, lines: [...cart.lines, product] } } : {};
  const [own] = Number(variant_id) ? await adapter.quote([{ items: [product] }]) : [];
  if (!own) return {};
  // Only our WooCommerce plugin quotes a `gap`, which is null where it promises nothing.
  const hasGap = own.gap !== undefined;
  const shipping = hasGap ? { applies: own.gap !== null, gap: own.gap, counted: own.counted } : {};
  const line = { item_id: variant_id, variant_id, quantity, total: hasGap ? own.items[0].price * quantity : own.counts };
  const countsBeyond = (both) => (own.gap ? own.gap - (both.gap ?? own.gap) : both.counts - own.counts);
  async function quote(entries) {
    const quotes = await adapter.quote(entries.map(({ items }) => ({ items: [product, ...items] })));
    return quotes.map((both) => both && { items: both.items.slice(1), counts: countsBeyond(both) });
  }
  return { cart: { ...cart, shipping, hasProduct: true, lines: [...cart.lines, line] }, quote };
}
