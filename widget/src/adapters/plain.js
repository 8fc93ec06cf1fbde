// A page that owns its cart, and talks through events.
import { PATIENCE, decimal, json, look, pause } from "../page.js";

let told;  // The page may tell its cart before a widget exists, or after one was redrawn.
document.addEventListener("cartfill:cart", ({ detail }) => { told = detail?.cart ? detail : told; });

// The API counts whole units and whole minor units, so anything else goes as a total, rounded down.
function lineOf({ item_id, variant_id, quantity = 1, unit_price, total }, digits) {
  const minor = (amount) => Math.floor(amount * 10 ** digits + 1e-6), units = Math.ceil(quantity);
  const line = { item_id: String(item_id), variant_id: variant_id?.toString(), quantity: units };
  if (total == null && unit_price == null) {
    // Only the catalog has its price, so a part of a unit cannot be counted.
    return { ...line, ...(quantity < 1 ? { total: "0" } : { quantity: Math.floor(quantity) }) };
  }
  const isWhole = total == null && units === Number(quantity) && Math.abs(minor(unit_price) - unit_price * 10 ** digits) < 1e-6;
  return { ...line, ...(isWhole ? { unit_price: decimal(minor(unit_price), digits) } : { total: decimal(minor(total ?? unit_price * quantity), digits) }) };
}

export function plain(widget) {
  const contents = () => JSON.stringify((widget.cart ?? told?.cart)?.map(({ item_id, quantity }) => [item_id, quantity]));
  const market = () => Object.fromEntries(["country", "currency", "rate"].map((name) => [name, told?.[name] ?? (widget.getAttribute(name) || undefined)]));

  // Our catalog is this page's only source of prices and stock, so they are read again just before adding.
  async function current(items) {
    const cart = items.map(({ item_id }) => ({ item_id }));
    const offers = await json(`${widget.api}/v1/widget/offers`, { cart, ...market() });
    if (!offers.every(Boolean)) throw new Error("an item is no longer on offer");
    return items.map((item, at) => ({ ...item, ...offers[at] }));
  }

  return {
    canSwap: widget.hasAttribute("swaps"),
    read() {
      const lines = widget.cart ?? told?.cart, { currency } = market();
      const digits = currency ? new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().maximumFractionDigits : look.digits ?? 2;
      const held = lines?.filter(({ quantity = 1 }) => quantity > 0).map((line) => lineOf(line, digits));
      return held && { lines: held, priceFactor: told?.price_factor, ownThreshold: true, ...market() };
    },
    product: () => ({ item_id: widget.getAttribute("product") }),
    watch(signal, changed) {
      const take = ({ detail }) => {
        widget.cart = detail?.cart ?? widget.cart;
        changed();
      };
      document.addEventListener("cartfill:cart", take, { signal });
    },
    // The page has added the items once it tells a different cart.
    async add({ items, remove, list }) {
      const offered = await current(items), before = contents(), waits = [], isDone = new AbortController();
      const telling = new Promise((resolve) => { document.addEventListener("cartfill:cart", resolve, { signal: isDone.signal }); });
      try {
        // A top-up has the price of the cart's own line.
        widget.emit("add", { items: list === "top_ups" ? items : offered, remove, waitUntil: (promise) => waits.push(promise) });
        await Promise.all(waits);
        if (contents() === before) await Promise.race([telling, pause(PATIENCE)]);
        if (contents() === before) throw new Error("the page did not add the items");
      } catch (error) {
        // It may have added a part without telling, so it is asked for its cart again.
        widget.emit("ready");
        throw error;
      } finally {
        isDone.abort();
      }
    },
  };
}
