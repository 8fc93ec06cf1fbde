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

// One with a plan or with properties is more than its variant, and is left alone.
const lineToSwap = (lines, { item_id, variant_id, quantity }) => lines.find((line) =>
  (variant_id ? String(line.variant_id) === variant_id : (line.sku || line.title) === item_id) &&
  line.quantity >= quantity && !line.selling_plan_allocation && !Object.keys(line.properties ?? {}).length);

let hasMoved;  // The shopper has changed country or currency, since the page was drawn.

// The shopper's `country` and `currency`. Only a page tells them, so after a move it is read again, with our tag.
async function marketOf(widget, cart) {
  const drawn = window.Shopify ?? {};
  hasMoved ||= drawn.currency && cart.currency && drawn.currency.active !== cart.currency;
  if (!hasMoved) return drawn;
  const html = await (await call(location.href)).text();
  const isOwn = (tag) => ["lazy", "placement"].every((name) => tag.getAttribute(name) === widget.getAttribute(name));
  const tag = [...parsed(html).querySelectorAll("cart-fill")].find(isOwn);
  for (const name of tag ? ["promotion", "threshold", "country"] : []) widget.setAttribute(name, tag.getAttribute(name) ?? "");
  const stated = (name) => JSON.parse(html.match(`Shopify\\.${name} = ([{"].*?);`)?.[1] ?? null);
  return { country: stated("country"), currency: stated("currency") };
}

export function shopify(widget) {
  const root = widget.getAttribute("root") || window.Shopify?.routes?.root || "/";
  const isOriginal = widget.getAttribute("prices") === "original";
  const themeAction = () => window.Shopify?.actions?.updateCart?.isDefault?.() === false && window.Shopify.actions.updateCart;
  const unitsOf = (lines, id) => sum(lines.filter((line) => line.variant_id === Number(id)).map((line) => line.quantity));
  let cart;

  async function quoted(item, products) {
    const handle = item.url?.match(/\/products\/([^/?#]+)/)?.[1];
    // With no page to ask, the catalog's price must do, unless it is an estimate.
    if (!handle) return item.variant_id && item.price && !item.estimated && !item.needs_choice && { price: item.price };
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
    const price = variant.price === undefined ? item.price : decimal(variant.price, 2);
    const page = `${root}products/${handle}`;
    return price && { price, variant_id: String(variant.id), url: `${page}?variant=${variant.id}`, choose: mustChoose ? page : null };
  }

  // Shopify may add a part of what it then refuses. Keys change with discounts, so this goes by variants.
  async function takeBack(ids, before) {
    const { items: lines } = await json(`${root}cart.js`), updates = {};
    for (const id of ids) {
      let surplus = unitsOf(lines, id) - unitsOf(before, id);
      const own = lines.filter((line) => line.variant_id === id).sort((one, other) => Object.keys(one.properties ?? {}).length - Object.keys(other.properties ?? {}).length);
      if (!own.length && surplus) updates[id] = -surplus;
      for (const { key, quantity } of own) {
        if (surplus) updates[key] = Math.max(quantity - surplus, 0);
        surplus -= Math.min(surplus, quantity);
      }
    }
    if (Object.keys(updates).length) tellTheme(await json(`${root}cart/update.js`, { updates }));
  }

  // A theme with the standard actions redraws on this event, and does not see the Ajax API.
  function tellTheme({ item_count }) {
    const promise = Promise.resolve({ cart: { totalQuantity: item_count }, detail: {} });
    if (themeAction()) document.dispatchEvent(Object.assign(new Event("shopify:cart:lines-update"), { action: "update", lines: [], promise }));
  }

  return {
    async read() {
      cart = await json(`${root}cart.js`);
      const shipping = cart.requires_shipping === false && cart.items.length ? { applies: false } : {};
      // Cart attributes reach the order.
      const order = { attributes: cart.attributes, attributesUrl: `${root}cart/update.js?cartfill` };
      const { country, currency } = await marketOf(widget, cart), stated = widget.getAttribute("country");
      const rate = currency?.active === cart.currency ? currency?.rate : undefined;
      const market = { currency: cart.currency, rate, country: stated ? country ?? stated : undefined };
      return { lines: linesOf(cart, isOriginal), ...market, shipping, priceFactor: isOriginal ? 1 : shareLeft(cart), ...order };
    },

    canSwap: true,
    product() {
      // A page also has forms for other products, and one for instalments that has no quantity.
      const formsIn = (part) => [...part?.querySelectorAll('form[action*="/cart/add"]:has([name=id])') ?? []];
      const forms = [...formsIn(widget.closest(".shopify-section")), ...formsIn(document)];
      const form = forms.find(({ elements }) => elements.add) ?? forms[0];
      const variant_id = form?.elements.id.value || widget.getAttribute("product");
      return { variant_id, quantity: Number(form?.elements.quantity?.value) || 1, url: widget.getAttribute("product-url") || location.pathname };
    },
    watch(signal, changed) {
      onRequests(/\/localization/, () => { hasMoved = true; }, signal);
      onRequests(/\/cart\/(add|change|update(?!.js.cartfill)|clear)|\/discount\/|\/localization/, changed, signal);
      for (const name of ["lines", "discount"]) {
        document.addEventListener(`shopify:cart:${name}-update`, ({ promise }) => changed(promise), { signal });
      }
    },

    quote(entries) {
      const products = {}, share = isOriginal ? 1 : shareLeft(cart);
      return Promise.all(entries.map(async ({ items: asked, remove }) => {
        const items = await Promise.all(asked.map((item) => quoted(item, products)));
        const line = remove && lineToSwap(cart.items, remove);
        if (!items.every(Boolean) || (remove && !line)) return null;
        const { total, unit_price } = line ? linesOf(cart, isOriginal)[cart.items.indexOf(line)] : {};
        const lost = line ? Math.ceil(100 * (unit_price ?? total / line.quantity) * remove.quantity - 1e-6) : 0;
        const cents = sum(items.map(({ price }, at) => Math.round(100 * price) * asked[at].quantity));
        return { items, counts: (Math.floor(cents * share + 1e-6) - lost) / 100 };
      }));
    },

    async add({ items, remove }) {
      const { items: before } = await json(`${root}cart.js`), update = widget.hasAttribute("redraw") && themeAction();
      const wanted = items.map(({ variant_id, quantity }) => ({ id: Number(variant_id), quantity }));
      const line = remove && lineToSwap(before, remove);
      try {
        if (remove) {
          const [{ id, quantity }] = wanted;
          const updates = { [line.key]: line.quantity - remove.quantity, [id]: unitsOf(before, id) + quantity };
          tellTheme(await json(`${root}cart/update.js`, { updates }));
        } else if (update) {
          await update({ lines: wanted.map(({ id, quantity }) => ({ merchandiseId: `gid://shopify/ProductVariant/${id}`, quantity })) });
        } else {
          await json(`${root}cart/add.js`, { items: wanted });
        }
        // A warning may be about a discount, and no failure. Only the cart itself tells.
        const { items: after } = await json(`${root}cart.js`);
        if (wanted.some(({ id, quantity }) => unitsOf(after, id) < unitsOf(before, id) + quantity)) throw new Error("the shop did not add it all");
      } catch (error) {
        await takeBack([...wanted.map(({ id }) => id), ...(line ? [line.variant_id] : [])], before);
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
