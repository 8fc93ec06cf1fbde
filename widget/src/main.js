// <cart-fill>: progress to a reward, and the items and bundles that reach it.
import { CartFill } from "./element.js";
import { make, script } from "./page.js";

const placed = new WeakSet();

// A script tag with data- attributes puts the widget in its own place.
function placeAt(tag) {
  const settings = [...tag.attributes].filter(({ name }) => name.startsWith("data-"));
  const isWidget = settings.some(({ name }) => /^data-(promotion|threshold|platform|product)$/.test(name));
  if (!isWidget || placed.has(tag) || tag.nextElementSibling?.localName === "cart-fill") return;
  placed.add(tag);
  tag.after(make("cart-fill", Object.fromEntries(settings.map(({ name, value }) => [name.slice(5), value]))));
}

if (!customElements.get("cart-fill")) {
  customElements.define("cart-fill", CartFill);
  // A theme that redraws its cart through innerHTML brings the tag back, but never runs it.
  const placeAll = () => [...document.scripts].filter(({ src }) => src && src === script?.src).forEach(placeAt);
  new MutationObserver(placeAll).observe(document, { childList: true, subtree: true });
}
if (script) placeAt(script);
