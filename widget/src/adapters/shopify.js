// Shopify's Ajax API. Its amounts are in hundredths, whatever the currency.
import { call, decimal, json, onRequests, parsed, sum } from "../page.js";

// The share of a further item's price that the cart's percentage discounts would leave.
function shareLeft({ items, cart_level_discount_applications: discounts = [] }) {
  const left = (applications) => applications
    .filter(({ value_type }) => value_type === "percentage")
    .reduce((share, { value }) => share * (1 - value / 100), 1);
  const ofLines = items.map(({ line_level_discount_allocations: allocations = [] }) =>
    left(allocations.map(({ discount_application }) => discount_application)));
  // A line that is free is a gift, and says nothing of the next.
  return Math.max(left(discounts) * Math.min(1, ...ofLines.filter(Boolean)), 0.01);
}

// A discount on the order is in no line's price, so it is shared out here, to the cent.
function linesOf({ items, total_price }, isOriginal) {
  const totals = items.map((line) => line.final_line_price ?? line.final_price * line.quantity);
  let undiscounted = sum(totals), left = total_price ?? undiscounted;
  const step = [left, ...totals].every((amount) => amount % 100 === 0) ? 100 : 1;
  return items.map((line, at) => {
    const share = undiscounted && step * Math.round((totals[at] * left) / undiscounted / step);
    undiscounted -= totals[at];
    left -= share;
    const price = isOriginal ? { unit_price: decimal(line.original_price, 2) } : { total: decimal(share, 2) };
    return { item_id: line.sku || line.title, variant_id: line.variant_id?.toString(), quantity: line.quantity, ...price };
  });
}

export function shopify(widget) {
  const root = widget.getAttribute("root") || window.Shopify?.routes?.root || "/";
  const isOriginal = widget.getAttribute("prices") === "original";
  const themeAction = () => window.Shopify?.actions?.updateCart?.isDefault?.() === false && window.Shopify.actions.updateCart;
  const unitsOf = (lines, id) => sum(lines.filter((line) => line.variant_id === Number(id)).map((line) => line.quantity));
  let cart;

  async function quoted(item, products) {
    const handle = item.url?.match(/\/products\/([^/?#]+)/)?.[1];
    if (!handle) return item.variant_id && item.price && !item.needs_choice && { price: item.price };
    const product = await (products[handle] ??= json(`${root}products/${handle}.js`).catch(() => null));
    // The product export has no variant ids, and several variants may share a SKU.
    const isIt = (variant) => item.variant_id && !item.needs_choice
      ? String(variant.id) === item.variant_id
      : (variant.sku || variant.name) === item.item_id;
    const matching = product?.variants.filter(isIt) ?? [];
    const [variant] = matching.filter(({ available }) => available !== false).sort((one, other) => one.price - other.price);
    if (!variant) return null;
    const units = unitsOf(cart.items, variant.id) + item.quantity, { min = 1, max, increment = 1 } = variant.quantity_rule ?? {};
    if (max && units > max) return null;
    const mustChoose = item.needs_choice || matching.length > 1 || product.requires_selling_plan ||
      variant.requires_selling_plan || units < min || units % increment;
    const price = variant.price === undefined ? item.price : decimal(variant.price, item.price?.includes(".") === false ? 0 : 2);
    return price && { price, variant_id: String(variant.id), choose: mustChoose ? `${root}products/${handle}` : null };
  }

  // Shopify may add a part of what it then refuses.
  async function takeBack(items, before) {
    const { items: lines } = await json(`${root}cart.js`), updates = {};
    for (const { key, quantity, variant_id } of lines) {
      const was = before.find((line) => line.key === key)?.quantity ?? 0;
      const hasGrown = unitsOf(lines, variant_id) > unitsOf(before, variant_id) && quantity > was;
      if (hasGrown && items.some((item) => Number(item.variant_id) === variant_id)) updates[key] = was;
    }
    if (Object.keys(updates).length) await call(`${root}cart/update.js`, { updates });
  }

  return {
    async read() {
      cart = await json(`${root}cart.js`);
      const shipping = cart.requires_shipping === false && cart.items.length ? { applies: false } : {};
      // Cart attributes reach the order.
      const order = { attributes: cart.attributes, attributesUrl: `${root}cart/update.js?cartfill` };
      return { lines: linesOf(cart, isOriginal), currency: cart.currency, shipping, priceFactor: isOriginal ? 1 : shareLeft(cart), ...order };
    },

    watch(signal, changed) {
      onRequests(/\/cart\/(add|change|update(?!.js.cartfill)|clear)|\/discount\//, changed, signal);
      for (const name of ["lines", "discount"]) {
        document.addEventListener(`shopify:cart:${name}-update`, ({ promise }) => changed(promise), { signal });
      }
    },

    quote(entries) {
      const products = {}, share = isOriginal ? 1 : shareLeft(cart);
      return Promise.all(entries.map(async (asked) => {
        const items = await Promise.all(asked.map((item) => quoted(item, products)));
        if (!items.every(Boolean)) return null;
        const cents = sum(items.map(({ price }, at) => Math.round(100 * price) * asked[at].quantity));
        return { items, counts: Math.floor(cents * share + 1e-6) / 100 };
      }));
    },

    async add(items) {
      const { items: before } = await json(`${root}cart.js`), update = widget.hasAttribute("redraw") && themeAction();
      try {
        if (update) {
          const lines = items.map(({ variant_id, quantity }) => ({ merchandiseId: `gid://shopify/ProductVariant/${variant_id}`, quantity }));
          const { userErrors = [], warnings = [] } = await update({ lines });
          if (userErrors.length || warnings.length) throw new Error([...userErrors, ...warnings][0].message);
        } else {
          await json(`${root}cart/add.js`, { items: items.map(({ variant_id, quantity }) => ({ id: Number(variant_id), quantity })) });
        }
      } catch (error) {
        await takeBack(items, before);
        throw error;
      }
    },

    // Dawn, and the themes built on it, say which sections hold the cart.
    async redraw() {
      if (themeAction()) return true;
      const holders = [...document.querySelectorAll("cart-items, cart-drawer-items")];
      const parts = holders.flatMap((holder) => holder.getSectionsToRender?.() ?? []);
      if (!parts.length) return false;
      const sections = await json(`${root}cart?sections=${[...new Set(parts.map(({ section }) => section))]}`);
      for (const { id, section, selector } of parts) {
        const place = document.getElementById(id);
        if (place) (place.querySelector(selector) ?? place).innerHTML = parsed(sections[section]).querySelector(selector).innerHTML;
      }
      for (const part of document.querySelectorAll("cart-items, cart-drawer, #main-cart-footer")) part.classList.remove("is-empty");
      return true;
    },
  };
}
