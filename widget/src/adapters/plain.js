// A page that owns its cart, and talks through events.
import { PATIENCE, digitsIn, json, pause, roundedDown, roundedUp } from "../page.js";

let told;  // The page may tell its cart before a widget exists, or after one was redrawn.
document.addEventListener("cartfill:cart", ({ detail }) => { told = detail?.cart ? detail : told; });

// The API counts whole units at whole minor units, so anything else goes as a total.
function lineOf({ item_id, variant_id, quantity = 1, unit_price, total }, digits) {
  const units = Math.ceil(quantity), line = { item_id: String(item_id), variant_id: variant_id?.toString(), quantity: units };
  if (total != null) return { ...line, total };
  // Only the catalog has its price, so a part of a unit cannot be counted.
  if (unit_price == null) return quantity < 1 ? { ...line, total: 0 } : { ...line, quantity: Math.floor(quantity) };
  const isWhole = units === Number(quantity) && roundedDown(unit_price, digits) === roundedUp(unit_price, digits);
  return isWhole ? { ...line, unit_price } : { ...line, total: unit_price * quantity };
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
      const lines = widget.cart ?? told?.cart, digits = digitsIn(market().currency);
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
