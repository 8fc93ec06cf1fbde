// A plain page that owns its cart, and talks to the widget through DOM events.
const byId = (id) => document.getElementById(id);
const place = () => `cartfill-demo-cart ${shop.store}`;
const saved = () => new Map(JSON.parse(localStorage.getItem(place()) ?? "[]"));
const save = () => localStorage.setItem(place(), JSON.stringify([...cart]));
let cart, shop, category = "", latest = 0, latestCart = 0;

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

function change(item, by, isLast = true) {
  const quantity = (cart.get(item.item_id)?.quantity ?? 0) + by;
  if (quantity > 0) cart.set(item.item_id, { ...item, ...cart.get(item.item_id), quantity });
  else cart.delete(item.item_id);
  save();
  if (isLast) showCart();
}

function showCart() {
  drawCart();
  checkOut();
}

function drawCart() {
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
}

// A real shop has its own checkout. This one asks the server for today's names and prices, and what is to pay.
async function checkOut() {
  const turn = ++latestCart, lines = [...cart.values()].map(({ item_id, quantity }) => ({ item_id, quantity }));
  byId("saving").hidden = true;
  const body = JSON.stringify({ cart: lines, promotion: shop.promotion });
  const bill = await fetch("/demo/checkout", { method: "POST", body }).then((reply) => reply.json(), () => null);
  if (turn !== latestCart || !bill?.items) return;
  const before = JSON.stringify([...cart]);
  cart = new Map(bill.items.map((item) => [item.item_id, { ...cart.get(item.item_id), ...item }]));
  if (JSON.stringify([...cart]) !== before) {
    save();
    drawCart();
  }
  byId("saving").textContent = `You save ${money(bill.save)}, and pay ${money(bill.pay)}`;
  byId("saving").hidden = !Number(bill.save);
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
    const [peek, add] = row.querySelectorAll("button");
    peek.ariaLabel = `Details: ${item.name || item.item_id}`;
    peek.onclick = () => showProduct(item);
    wire(add, "Add", item, 1);
    add.disabled = !canBeSold(item);
    return row;
  }));
}

// A product's page, as a dialog.
function showProduct(item) {
  const widget = document.createElement("cart-fill"), dialog = byId("details");
  for (const [name, value] of Object.entries({ placement: "product", product: item.item_id, promotion: shop.promotion ?? "" })) widget.setAttribute(name, value);
  dialog.querySelector("h2").textContent = item.name || item.item_id;
  dialog.querySelector("div").replaceChildren(widget);
  dialog.querySelector("[value=add]").disabled = !canBeSold(item);
  dialog.onclose = () => {
    widget.remove();
    if (dialog.returnValue) change(item, 1);
  };
  dialog.returnValue = "";
  dialog.showModal();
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
cart = saved();
if (shop.categories.length) byId("categories").append(...["", ...shop.categories].map(categoryButton));
if (shop.promotion) document.querySelector("cart-fill").setAttribute("promotion", shop.promotion);
byId("search").oninput = () => showProducts();
byId("more").onclick = () => showProducts(byId("products").children.length);
for (const name of ["storage", "pageshow", "focus"]) addEventListener(name, () => { cart = saved(); showCart(); });
document.addEventListener("cartfill:add", ({ detail }) => {
  if (!detail.items.every(canBeSold)) return detail.waitUntil(Promise.reject(new Error("it has no price")));
  if (detail.remove) change(detail.remove, -detail.remove.quantity, false);
  for (const item of detail.items) change(item, item.quantity, false);
  showCart();
});
document.addEventListener("cartfill:ready", showCart);
new IntersectionObserver(([entry]) => { byId("to-cart").hidden = entry.isIntersecting; }).observe(byId("cart"));
showCart();
