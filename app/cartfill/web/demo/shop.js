// A plain page that owns its cart, and talks to the widget through DOM events.
const byId = (id) => document.getElementById(id);
const cart = new Map();
let shop, category = "", latest = 0;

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
  button.onclick = () => change(item, by);
}

function change(item, by) {
  const quantity = (cart.get(item.item_id)?.quantity ?? 0) + by;
  if (quantity > 0) cart.set(item.item_id, { ...item, quantity });
  else cart.delete(item.item_id);
  showCart();
}

function showCart() {
  const items = [...cart.values()], focused = document.activeElement.closest("#lines button")?.ariaLabel;
  byId("lines").replaceChildren(...items.map((item) => {
    const row = card("line", item, item.quantity);
    row.querySelector(".quantity").textContent = item.quantity;
    wire(row.querySelector(".fewer"), "One fewer", item, -1);
    wire(row.querySelector(".more"), "One more", item, 1);
    return row;
  }));
  [...byId("lines").querySelectorAll("button")].find((button) => button.ariaLabel === focused)?.focus();
  byId("empty").hidden = items.length > 0;
  byId("subtotal").textContent = money(items.reduce((sum, item) => sum + item.price * item.quantity, 0));
  byId("to-cart").textContent = `View cart · ${byId("subtotal").textContent}`;
  const lines = items.map(({ item_id, quantity, price }) => ({ item_id, quantity, unit_price: price }));
  document.dispatchEvent(new CustomEvent("cartfill:cart", { detail: { cart: lines } }));
}

async function showProducts() {
  const turn = ++latest, query = new URLSearchParams({ search: byId("search").value, category });
  const found = await (await fetch(`/demo/products?${query}`)).json();
  if (turn !== latest) return;
  shop = found;
  byId("nothing").hidden = shop.products.length > 0;
  byId("products").replaceChildren(...shop.products.map((item) => {
    const row = card("product", item);
    wire(row.querySelector("button"), "Add", item, 1);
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
byId("search").oninput = showProducts;
document.addEventListener("cartfill:add", ({ detail }) => detail.items.forEach((item) => change(item, item.quantity)));
new IntersectionObserver(([entry]) => { byId("to-cart").hidden = entry.isIntersecting; }).observe(byId("cart"));
showCart();
