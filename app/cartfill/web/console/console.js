// The pages work without this, but for the widget and the demo's link.
const password = document.querySelector("#password");
if (password && location.hash.length > 1) {
  password.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  password.form.submit();
}

for (const form of document.querySelectorAll("form[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}

const widget = document.querySelector("cart-fill");
if (widget) {
  widget.cart = JSON.parse(widget.dataset.cart).map((item_id) => ({ item_id }));
  widget.addEventListener("cartfill:add", ({ detail }) => {
    const url = new URL(location);
    for (const { item_id } of detail.items) url.searchParams.append("item", item_id);
    location.assign(url);
  });
}
