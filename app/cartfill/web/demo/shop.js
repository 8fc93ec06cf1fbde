// A plain page that owns its cart, and talks to the widget through DOM events.
const byId = (id) => document.getElementById(id);
const SAVED = "cartfill-demo-cart";
const saved = () => new Map(JSON.parse(localStorage.getItem(SAVED) ?? "[]"));
let cart = saved();
let shop, category = "", latest = 0, latestCart = 0;

function money(amount) {
  const style = shop.currency ? { style: "currency", currency: shop.currency } : {};
  return new Intl.NumberFormat("en", { ...style, minimumFractionDigits: shop.digits }).format(amount);
}

function card(template, item, quantity = 1) {
  const row = byId(template).content.firstElementChild.cloneNode(true);
  if (item.image_url) row.querySelector("img").src = item.image_url;
  row.querySelector(".name").textContent = item.name || item.item_id;
  row.querySelector("b").textContent = item.price ? money(item.price * quantity) : "";
  return row;
}

function wire(button, action, item, by) {
  button.ariaLabel = `${action}: ${item.name || item.item_id}`;
  button.dataset.key = `${by} ${item.item_id}`;
  button.onclick = () => change(item, by);
}

// A shop with no prices at all can still show companions.
const canBeSold = (item) => item.price !== null || !shop.has_prices;

function change(item, by) {
  const quantity = (cart.get(item.item_id)?.quantity ?? 0) + by;
  if (quantity > 0) cart.set(item.item_id, { ...item, quantity });
  else cart.delete(item.item_id);
  localStorage.setItem(SAVED, JSON.stringify([...cart]));
  showCart();
}

function showCart() {
  const items = [...cart.values()], focused = document.activeElement.closest("#lines button")?.dataset.key;
  byId("lines").replaceChildren(...items.map((item) => {
    const row = card("line", item, item.quantity);
    row.querySelector(".quantity").textContent = item.quantity;
    wire(row.querySelector(".fewer"), "One fewer", item, -1);
    wire(row.querySelector(".more"), "One more", item, 1);
    return row;
  }));
  [...byId("lines").querySelectorAll("button")].find((button) => button.dataset.key === focused)?.focus();
  byId("empty").hidden = items.length > 0;
  byId("subtotal").textContent = money(items.reduce((sum, item) => sum + item.price * item.quantity, 0));
  byId("to-cart").textContent = `View cart · ${byId("subtotal").textContent}`;
  const lines = items.map(({ item_id, quantity, price }) => ({ item_id, quantity, unit_price: price }));
  document.dispatchEvent(new CustomEvent("cartfill:cart", { detail: { cart: lines } }));
  showSaving(lines);
}

// A real shop grants its own promotions. This one asks the API what the cart has earned.
async function showSaving(lines) {
  const turn = ++latestCart, body = JSON.stringify({ cart: lines, promotion: shop.promotion, top_n: 1, top_bundles: 0 });
  byId("saving").hidden = true;
  if (!shop.promotion) return;
  const { promotion, subtotal } = await (await fetch("/v1/recommendations", { method: "POST", body })).json();
  const save = promotion?.kind !== "free_shipping" && Number(promotion?.earned?.save);
  if (turn !== latestCart || !save) return;
  byId("saving").textContent = `You save ${money(save)}, and pay ${money(subtotal - save)}`;
  byId("saving").hidden = false;
}

async function showProducts(start = 0) {
  const turn = ++latest, query = new URLSearchParams({ search: byId("search").value, category, start });
  const found = await (await fetch(`/demo/products?${query}`)).json();
  if (turn !== latest) return;
  shop = found;
  byId("nothing").hidden = shop.products.length > 0;
  byId("more").hidden = !shop.has_more;
  byId("products")[start ? "append" : "replaceChildren"](...shop.products.map((item) => {
    const row = card("product", item);
    wire(row.querySelector("button"), "Add", item, 1);
    row.querySelector("button").disabled = !canBeSold(item);
    return row;
  }));
}

function categoryButton(name) {
  const button = Object.assign(document.createElement("button"), { textContent: name || "All", ariaPressed: !name });
  button.onclick = () => {
    category = name;
    for (const other of byId("categories").children) other.ariaPressed = other === button;
    showProducts();
  };
  return button;
}

await showProducts();
if (shop.categories.length) byId("categories").append(...["", ...shop.categories].map(categoryButton));
if (shop.promotion) document.querySelector("cart-fill").setAttribute("promotion", shop.promotion);
byId("search").oninput = () => showProducts();
byId("more").onclick = () => showProducts(byId("products").children.length);
for (const name of ["storage", "pageshow"]) addEventListener(name, () => { cart = saved(); showCart(); });
document.addEventListener("cartfill:add", ({ detail }) => {
  if (detail.items.every(canBeSold)) detail.items.forEach((item) => change(item, item.quantity));
  else detail.waitUntil(Promise.reject(new Error("it has no price")));
});
document.addEventListener("cartfill:ready", showCart);
new IntersectionObserver(([entry]) => { byId("to-cart").hidden = entry.isIntersecting; }).observe(byId("cart"));
showCart();
