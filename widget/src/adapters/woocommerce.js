// WooCommerce's Store API. Our plugin adds the shop's own gap to it, and tries suggestions on a copy of the cart.
import { call, decimal, json, onRequests, parsed, sum } from "../page.js";

const CLASSIC_EVENTS = "updated_wc_div updated_shipping_method wc_cart_emptied added_to_cart removed_from_cart updated_checkout";

const MOST_QUOTES = 40;
const textOf = (html) => parsed(html).body.textContent;
const isFree = ({ method_id, price }) => method_id === "free_shipping" || (Number(price) === 0 && !/pickup/.test(method_id));

// One with add-ons, such as an engraving, is more than its product, and is left alone.
function lineToSwap(lines, { variant_id, quantity }) {
  const own = lines.filter(({ id }) => id === Number(variant_id));
  return own.some(({ item_data }) => item_data?.length) ? undefined : own.find((line) => line.quantity >= quantity);
}

// Free shipping goes by the subtotal as it is shown. The API says which way only through its prices.
function showsTax({ items }) {
  const distance = (withTax) => sum(items.map(({ prices, quantity, totals }) =>
    totals ? Math.abs(prices.price * quantity - totals.line_subtotal - (withTax ? totals.line_subtotal_tax : 0)) : 0));
  return distance(true) < distance(false);
}

function shippingOf({ items, needs_shipping, shipping_rates: packages = [], extensions }) {
  const own = extensions?.cartfill;
  if (own?.gap === null || (needs_shipping === false && items.length)) return { applies: false };
  const hasRate = packages.length ? packages.every(({ shipping_rates }) => shipping_rates.some(isFree)) : undefined;
  const isPaid = packages.some(({ shipping_rates }) => shipping_rates.some((rate) => rate.selected && Number(rate.price) > 0));
  return { isFree: hasRate, isPaid, counted: own?.counted, gap: own && (hasRate ? "0" : own.gap) };
}

export function woocommerce(widget) {
  const rest = document.querySelector('link[rel="https://api.w.org/"]')?.href ?? "/wp-json/";
  const root = widget.getAttribute("root") || `${rest}wc/store/v1/`;
  const isOriginal = widget.getAttribute("prices") === "original";
  let Nonce, cart, counted, digits;

  async function send(path, body) {
    // With plain permalinks, the route is itself a query.
    const response = await call(root + (root.includes("?") ? path.replace("?", "&") : path), body, { Nonce });
    Nonce = response.headers.get("Nonce") || Nonce;
    return response.json();
  }

  // Without the plugin, a product's shown price counts for as little as any line's does.
  async function estimate(entries) {
    const ids = [...new Set([...entries.flatMap(({ items }) => items).map((item) => item.variant_id), ...cart.items.map(({ id }) => id)])].filter(Boolean);
    const query = `products?per_page=100&include=${ids}`;
    const found = (await Promise.all([send(query), send(`${query}&type=variation`)])).flat();
    const productOf = (id) => found.find((product) => product.id === Number(id));
    const shares = cart.items.map(({ id, quantity }, at) => counted[at] / quantity / productOf(id)?.prices.price);
    const share = isOriginal ? 1 : Math.min(...shares.filter((value) => value > 0 && value < Infinity), shares.some(Boolean) ? Infinity : 1);
    function quoted({ variant_id, quantity, needs_choice }) {
      const product = productOf(variant_id);
      if (!product?.is_purchasable || !product.is_in_stock || product.is_password_protected) return null;
      const units = quantity + sum(cart.items.filter(({ id }) => id === product.id).map((line) => line.quantity));
      if (units > product.add_to_cart.maximum) return null;
      const isPlain = /^(simple|variation)$/.test(product.type) && !needs_choice && units >= product.add_to_cart.minimum;
      return { price: decimal(product.prices.price, digits), url: product.permalink, choose: isPlain ? null : product.permalink };
    }
    return entries.map(({ items: asked, remove }) => {
      const at = remove && cart.items.indexOf(lineToSwap(cart.items, remove));
      if (at < 0) return null;
      const lost = remove ? ((counted[at] / cart.items[at].quantity) * remove.quantity) / 10 ** digits : 0;
      const items = asked.map(quoted), total = sum(items.map((item, at) => item?.price * asked[at].quantity));
      // Each line's tax and discount are rounded, either way.
      return items.every(Boolean) && { items, counts: total * share - lost - (share === 1 ? 0 : (asked.length + 1) / 10 ** digits) };
    });
  }

  return {
    async read() {
      cart = await send("cart");
      digits = cart.totals.currency_minor_unit ?? cart.items[0]?.prices.currency_minor_unit ?? 2;
      const withTax = showsTax(cart);
      counted = cart.items.map(({ totals, prices, quantity }) =>
        totals ? sum([totals.line_total, withTax ? totals.line_total_tax : 0]) : prices.price * quantity);
      const lines = cart.items.map(({ id, sku, name, quantity, prices }, at) => ({
        item_id: textOf(sku || name),
        variant_id: id?.toString(),
        quantity: Math.ceil(quantity),
        ...(isOriginal ? { unit_price: decimal(prices.regular_price, digits) } : { total: decimal(counted[at], digits) }),
      }));
      const percent = (cart.coupons ?? []).some(({ discount_type }) => discount_type === "percent");
      const share = percent ? Math.min(1, ...cart.items.map(({ totals }) => totals.line_total / totals.line_subtotal || 1)) : 1;
      const priceFactor = isOriginal ? 1 : (cart.extensions?.cartfill?.price_factor ?? share);
      const { customer_token: customerToken, rate } = cart.extensions?.cartfill ?? {};
      const country = widget.hasAttribute("promotion") && cart.shipping_address?.country || undefined;
      return { lines, currency: cart.totals.currency_code, rate, country, shipping: shippingOf(cart), priceFactor, customerToken };
    },

    canSwap: true,
    product() {
      const { variation_id, quantity } = document.querySelector("form.cart, form.wc-block-add-to-cart-with-options")?.elements ?? {};
      return { variant_id: variation_id ? variation_id.value : widget.getAttribute("product"), quantity: Number(quantity?.value) || 1 };
    },
    watch(signal, changed) {
      onRequests(/wc\/store\/(v1\/)?(cart\/|batch)|wc-ajax=(?!cartfill|get_refreshed)/, changed, signal);
      // The classic cart posts to its own page, and jQuery may load after us.
      const handler = () => { changed(); };
      const listen = () => window.jQuery?.(document.body).off(CLASSIC_EVENTS, handler).on(CLASSIC_EVENTS, handler);
      listen();
      addEventListener("load", listen, { signal });
      document.addEventListener("DOMContentLoaded", listen, { signal });
      signal.addEventListener("abort", () => window.jQuery?.(document.body).off(CLASSIC_EVENTS, handler));
    },

    async quote(entries) {
      const url = cart.extensions?.cartfill?.quote_url, quotes = [];
      if (!url) return entries.length ? estimate(entries) : [];
      const asked = entries.map(({ items, remove }) => [...items, ...(remove ? [{ ...remove, quantity: -remove.quantity }] : [])]
        .map(({ variant_id, quantity }) => ({ id: Number(variant_id), quantity })));
      for (let at = 0; at < asked.length; at += MOST_QUOTES) quotes.push(...await json(url, asked.slice(at, at + MOST_QUOTES)));
      return entries.map(({ remove }, at) => (!remove || lineToSwap(cart.items, remove)) && quotes[at]);
    },
    // There is no call that swaps, and a batch is not rolled back. So the removal comes last.
    async add({ items, remove }) {
      const before = await send("cart"), setUnits = (key, quantity) => send(quantity ? "cart/update-item" : "cart/remove-item", { key, quantity });
      const swapped = remove && lineToSwap(before.items, remove);
      if (remove && !swapped) throw new Error("the line to swap has left the cart");
      try {
        for (const { variant_id, quantity, variation } of items) await send("cart/add-item", { id: Number(variant_id), quantity, variation });
        if (swapped) await setUnits(swapped.key, swapped.quantity - remove.quantity);
      } catch (error) {
        const { items: after } = await send("cart");
        // Only the last reply was lost. Taking the addition back would leave the shopper with neither.
        if (swapped && !after.some(({ key, quantity }) => key === swapped.key && quantity === swapped.quantity)) return;
        for (const { key, quantity, id } of after) {
          const was = before.items.find((line) => line.key === key)?.quantity;
          if (was !== quantity && items.some(({ variant_id }) => Number(variant_id) === id)) await setUnits(key, was);
        }
        throw error;
      }
    },
    async redraw() {
      document.body.dispatchEvent(new CustomEvent("wc-blocks_added_to_cart", { bubbles: true, detail: { preserveCartData: false } }));
      if (document.querySelector(".woocommerce-cart-form")) window.jQuery?.(document.body).trigger("wc_update_cart");
      else window.jQuery?.(document.body).trigger("wc_fragment_refresh");
      // The page of an empty classic cart has no form to redraw.
      return !document.querySelector(".cart-empty");
    },
  };
}
