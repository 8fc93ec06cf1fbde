// A page that owns its cart, and talks through events.
import { PATIENCE } from "../page.js";

let told;  // The page may tell its cart before a widget exists, or after one was redrawn.
document.addEventListener("cartfill:cart", ({ detail }) => { told = detail?.cart ? detail : told; });

function lineOf({ item_id, variant_id, quantity = 1, unit_price, total }) {
  // The API counts whole units, so 1.5 metres go as one line's total.
  if (!Number.isInteger(quantity) && unit_price != null) {
    total ??= (unit_price * quantity).toFixed(String(unit_price).split(".")[1]?.length ?? 2);
  }
  return { item_id: String(item_id), variant_id: variant_id?.toString(), quantity: Math.ceil(quantity), unit_price, total };
}

export function plain(widget) {
  const contents = () => JSON.stringify(widget.cart?.map(({ item_id, quantity }) => [item_id, quantity]));
  return {
    read() {
      const lines = widget.cart ?? told?.cart;
      return lines && { lines: lines.map(lineOf), priceFactor: told?.price_factor };
    },

    watch(signal, changed) {
      const take = ({ detail }) => {
        widget.cart = detail?.cart ?? widget.cart;
        changed();
      };
      document.addEventListener("cartfill:cart", take, { signal });
    },

    // The page has added the items once it tells a different cart.
    async add(items) {
      const before = contents(), waits = [], isDone = new AbortController();
      const telling = new Promise((resolve) => {
        document.addEventListener("cartfill:cart", resolve, { signal: isDone.signal });
        setTimeout(resolve, PATIENCE);
      });
      try {
        widget.emit("add", { items, waitUntil: (promise) => waits.push(promise) });
        await Promise.all(waits);
        if (contents() === before) await telling;
        if (contents() === before) throw new Error("the page did not add the items");
      } finally {
        isDone.abort();
      }
    },
  };
}
