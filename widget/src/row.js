// Drawing one entry, with a chooser where it has several variants.
import { mayChoose } from "./entries.js";
import { digitsOf, make, safeUrl, sum } from "./page.js";

const WITHOUT_SOURCE = ["popular", "pinned", "bought_before"];
const nameOf = (item) => item.name || item.item_id;
const unitsOf = (item) => (item.quantity > 1 ? `${item.quantity} × ` : "") + nameOf(item);
const labelOf = ({ options = {} }) => Object.values(options).join(" / ");
// By product. A redraw, as after a failure, must not put our guess in place of the shopper's choice.
const chosenLabels = new Map();

// Beside a chooser, "Slim Jean - Indigo / 32" is "Slim Jean".
function productName(item) {
  const [, product, variant] = nameOf(item).match(/^(.+) [-–] (.+)$/) ?? [];
  return Object.values(item.options ?? {}).some((value) => variant?.includes(value)) ? product : nameOf(item);
}

export function rowOf(entry, words, prefix, onAdd) {
  const { ways } = entry, [first] = ways[0].items, product = productName(entry.items[0]), label = chosenLabels.get(product);
  const likeliest = ways.find(({ items: [item] }) => (label ? labelOf(item) === label : item.item_id === entry.likeliest && !item.variation));
  // One variant is left that fits. If nothing tells that it is the shopper's size, they still have to say so.
  const hasChooser = !first.choose && mayChoose(entry.list) && (ways.length > 1 || (!likeliest && labelOf(first)));
  const chooser = hasChooser && chooserOf(ways, likeliest, product, words);
  // A path keeps the page's language.
  const address = (url) => (prefix && /^\/[^/]/.test(url) ? prefix.replace(/\/$/, "") + url : url);
  const pictures = make("span", { class: "pictures" }), text = make("span"), buy = make("span", { class: "buy" });
  const chosen = () => (chooser ? ways[chooser.value] : ways[0]);

  function draw() {
    const way = chosen() ?? ways[0], { items } = way, page = safeUrl(items[0].choose);
    const names = chooser ? [product] : items.map(entry.list === "top_ups" ? nameOf : unitsOf);
    const link = ({ url }, at) => (safeUrl(url) ? make("a", { href: address(url) }, names[at]) : names[at]);
    const total = sum(items.map(({ price, quantity }) => price * quantity)).toFixed(digitsOf(items[0].price));
    const amount = items[0].price && words.money(total);
    pictures.replaceChildren(...items.filter((item) => safeUrl(item.image_url)).slice(0, 4).map(pictureOf));
    text.replaceChildren(...items.flatMap((item, at) => (at ? [" + ", link(item, at)] : link(item, at))), ...notesOf(entry, way, total, words));

    const action = words.say(page ? "choose" : { bundles: "addAll", swaps: "swap" }[entry.list] ?? "add");
    const common = { part: "button", class: "action", "aria-label": `${action}: ${names.join(", ")}` };
    const button = make(page ? "a" : "button", { ...common, ...(page ? { href: address(page) } : { type: "button" }) }, action);
    if (!page) button.onclick = (event) => (chosen() ? onAdd(entry, chosen(), event) : askFor(chooser));
    const price = amount && make("b", {}, items.some((item) => item.estimated) ? words.say("estimated", { amount }) : amount);
    buy.replaceChildren(...[price, button].filter(Boolean));
  }

  if (chooser) {
    chooser.onchange = () => {
      chosenLabels.set(product, labelOf(chosen().items[0]));
      chooser.ariaInvalid = null;
      draw();
    };
  }
  draw();
  return make("li", {}, pictures, make("span", { class: "words" }, text, chooser), buy);
}

function chooserOf(ways, likeliest, name, { say }) {
  const title = Object.keys(ways[0].items[0].options ?? {}).join(" / ") || say("choose");
  const chooser = make("select", { part: "chooser", "aria-label": `${title}: ${name}` },
    !likeliest && make("option", { value: "", disabled: "" }, `${title}…`),
    ...ways.map(({ items: [item] }, value) => make("option", { value }, labelOf(item) || item.item_id)));
  chooser.value = likeliest ? ways.indexOf(likeliest) : "";
  return chooser;
}

function askFor(chooser) {
  chooser.ariaInvalid = true;
  chooser.focus();
}

function pictureOf({ image_url }) {
  const picture = make("img", { src: image_url, alt: "", loading: "lazy" });
  picture.onerror = () => picture.remove();
  return picture;
}

function notesOf({ list, evidence, because, because_name }, { items: [first], remove, remaining, extra_cost }, total, { say, money }) {
  return [
    list === "top_ups" && say("more", { quantity: first.quantity, amount: money(total) }),
    remove && say("instead", { name: unitsOf(remove) }),
    evidence && (because || WITHOUT_SOURCE.includes(evidence)) && say(evidence, { name: because_name || because }),
    remaining && say("remaining", { amount: money(remaining) }),
    Number(extra_cost) < Number(total) && say(extra_cost > 0 ? "extra" : "noExtra", { amount: money(extra_cost) }),
  ].filter(Boolean).map((note) => make("small", {}, note));
}
