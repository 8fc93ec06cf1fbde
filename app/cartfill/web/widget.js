// <cart-fill>: progress to a reward, and the items and bundles that reach it.
// Everything from the API or the shop enters the page as text, never as markup.
(() => {
  "use strict";
  const script = document.currentScript;

  const TEXT = {
    label: "Suggestions for your cart",
    progress: "Progress to your reward",
    away: "You're {gap} away from {reward}",
    reached: "You've earned {reward}",
    freeShipping: "free shipping",
    save: "{amount} off",
    items: "Any one of these gets you there",
    bundles: "Or add a few things",
    bundlesOnly: "These get you there together",
    topUps: "Or stock up",
    partial: "These bring you closer",
    companions: "Goes well with your cart",
    add: "Add",
    addAll: "Add all",
    more: "{quantity} more for {amount}",
    remaining: "{amount} still to go",
    extra: "{amount} extra after your saving",
    noExtra: "Nothing extra after your saving",
    estimated: "about {amount}",
    failed: "That could not be added. Please try again.",
    bought_together: "Bought with {name}",
    inferred: "May go with {name}",
    similar: "Similar to {name}",
    popular: "Popular in this shop",
    pinned: "Our pick",
  };

  const STYLE = `
    :host { display: block; container-type: inline-size; color: var(--cartfill-text, #1d2622); font: inherit;
      --accent: var(--cartfill-accent, #1f6b4a); --line: var(--cartfill-border, #dfe4df);
      --radius: var(--cartfill-radius, 12px); }
    :host([hidden]) { display: none; }
    * { box-sizing: border-box; margin: 0; min-width: 0; }
    section { padding: 1em; border: 1px solid var(--line); border-radius: var(--radius);
      background: var(--cartfill-background, #fff); }
    .status { font-weight: 650; font-size: 1.05em; outline: none; }
    .earned { display: block; color: var(--accent); }
    .earned::before { content: "✓ " / ""; }
    .earned:not(:only-child) { font-size: .85em; }
    .bar { height: .6em; margin-top: .6em; border-radius: 1em; background: var(--line); overflow: hidden; }
    .bar div { height: 100%; border-radius: inherit; background: var(--accent); transition: width .4s; }
    .title { margin: 1.1em 0 .2em; font-size: .9em; font-weight: 650; }
    ul { padding: 0; list-style: none; }
    li { display: flex; align-items: center; gap: .75em; padding: .45em 0; }
    li + li { border-top: 1px solid var(--line); }
    .pictures { display: flex; flex: none; gap: .2em; flex-wrap: wrap; max-width: 6.2em; }
    img { width: 3em; height: 3em; object-fit: cover; border-radius: calc(var(--radius) * .6); }
    .words { flex: 1; font-size: .9em; line-height: 1.35; overflow-wrap: anywhere; }
    a { color: inherit; }
    small { display: block; font-size: .88em; color: var(--cartfill-muted, #58635d); }
    b { flex: none; font-size: .9em; font-variant-numeric: tabular-nums; }
    button { flex: none; min-height: 2.6em; padding: 0 1em; border: 0; border-radius: 2em; cursor: pointer;
      font: inherit; font-size: .85em; font-weight: 650;
      background: var(--accent); color: var(--cartfill-on-accent, #fff); }
    button:focus-visible, a:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
    [aria-busy=true] button { cursor: progress; }
    .fault:not(:empty) { margin-top: .6em; color: var(--cartfill-error, #a3261b); }
    @container (max-width: 24em) {
      li { gap: .5em; }
      .pictures { max-width: 3em; }
      .pictures img:not(:only-child) { width: 1.4em; height: 1.4em; border-radius: 4px; }
      button { min-height: 44px; padding: 0 .8em; border-radius: var(--radius); }
    }
    @media (prefers-reduced-motion) { .bar div { transition: none; } }
    @media (forced-colors: active) { .bar div { background: Highlight; } button { border: 1px solid; } }`;

  function make(tag, attributes = {}, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children.filter(Boolean));
    return element;
  }

  const safeUrl = (url) => (/^(https?:\/\/|\/)/i.test(url || "") ? url : null);
  const nameOf = (item) => item.name || item.item_id;
  const decimal = (minor, digits) => (minor / 10 ** digits).toFixed(digits);

  async function call(url, body, headers) {
    const post = { method: "POST", body: JSON.stringify(body) };
    post.headers = { "content-type": "application/json", ...headers };
    const response = await fetch(url, { ...(body && post), cache: "no-store", signal: AbortSignal.timeout(8000) });
    if (!response.ok) throw new Error(`${response.status} from ${url}: ${await response.text()}`);
    return response;
  }

  // An adapter reads the shop's cart, adds to it, and says which of the shop's requests change it.
  const ADAPTERS = {
    plain: (widget) => ({
      read: () => ({ lines: widget.cart }),
      add: (items) => widget.emit("add", { items }),
    }),

    shopify(widget) {
      const root = widget.getAttribute("root") || window.Shopify?.routes?.root || "/";
      const price = widget.getAttribute("prices") === "original" ? "original_price" : "final_price";
      // Shopify's product export has handles but no variant ids.
      async function variantOf(item) {
        if (item.variant_id) return Number(item.variant_id);
        const product = await (await call(`${root}products/${item.url.split("/").pop()}.js`)).json();
        return product.variants.find((variant) => (variant.sku || variant.name) === item.item_id).id;
      }
      return {
        changes: /\/cart\/(add|change|update|clear)/,
        canAdd: (item) => item.variant_id || item.url?.includes("/products/"),
        async read() {
          const cart = await (await call(`${root}cart.js`)).json();
          // Its amounts are in hundredths, whatever the currency.
          const lines = cart.items.map((line) => ({
            item_id: line.sku || line.title, quantity: line.quantity, unit_price: decimal(line[price], 2),
          }));
          return { lines, currency: cart.currency };
        },
        async add(items) {
          const lines = items.map(async (item) => ({ id: await variantOf(item), quantity: item.quantity }));
          await call(`${root}cart/add.js`, { items: await Promise.all(lines) });
        },
      };
    },

    woocommerce(widget) {
      const root = widget.getAttribute("root") || "/wp-json/wc/store/v1/";
      const price = widget.getAttribute("prices") === "original" ? "regular_price" : "price";
      let Nonce;
      async function send(path, body) {
        const response = await call(root + path, body, { Nonce });
        Nonce = response.headers.get("Nonce") || Nonce;
        return response.json();
      }
      return {
        changes: /wc\/store\/(v1\/)?(cart\/|batch)|wc-ajax=/,
        canAdd: (item) => item.variant_id,
        async read() {
          const cart = await send("cart");
          const lines = cart.items.map(({ sku, name, quantity, prices }) => ({
            item_id: sku || name, quantity, unit_price: decimal(prices[price], prices.currency_minor_unit),
          }));
          return { lines, currency: cart.totals.currency_code };
        },
        async add(items) {
          for (const { variant_id, quantity } of items) await send("cart/add-item", { id: Number(variant_id), quantity });
        },
      };
    },
  };

  class CartFill extends HTMLElement {
    static observedAttributes = ["api", "promotion", "threshold", "locale", "text", "top-n"];
    #cart; #adapter; #watcher; #reply; #parts; #isAdding;
    #latest = 0;
    #onCart = (event) => { this.cart = event.detail?.cart ?? this.#cart; };

    get cart() { return this.#cart; }
    set cart(lines) { this.#cart = lines; this.refresh(); }

    connectedCallback() {
      if (Object.hasOwn(this, "cart")) {  // The page set it before this script ran.
        this.#cart = this.cart;
        delete this.cart;
      }
      this.hidden = true;
      this.#parts ??= this.#build();
      this.#adapter = (ADAPTERS[this.getAttribute("platform")] || ADAPTERS.plain)(this);
      const { changes } = this.#adapter;
      if (changes) {
        this.#watcher = new PerformanceObserver((list) => {
          if (!this.#isAdding && list.getEntries().some((entry) => changes.test(entry.name))) this.refresh();
        });
        this.#watcher.observe({ type: "resource" });
      }
      document.addEventListener("cartfill:cart", this.#onCart);
      this.emit("ready");
      this.refresh();
    }

    disconnectedCallback() {
      document.removeEventListener("cartfill:cart", this.#onCart);
      this.#watcher?.disconnect();
      this.#adapter = null;
    }

    attributeChangedCallback() { this.refresh(); }

    emit(name, detail) {
      return this.dispatchEvent(new CustomEvent(`cartfill:${name}`, { detail, bubbles: true, composed: true, cancelable: true }));
    }

    async refresh() {
      const turn = ++this.#latest;
      await null;  // Several changes at once make one request.
      if (turn !== this.#latest || !this.#adapter) return;
      try {
        const { lines, currency } = await this.#adapter.read();
        if (!lines) return;
        const reply = await (await call(`${this.#api()}/v1/recommendations`, this.#request(lines))).json();
        if (turn !== this.#latest) return;
        if (currency && reply.currency && currency !== reply.currency) throw new Error(`the cart is in ${currency}`);
        this.#reply = { ...reply, currency: reply.currency || currency || this.getAttribute("currency") };
        this.#render();
      } catch (error) {
        if (turn !== this.#latest) return;
        this.hidden = true;
        this.emit("error", { error });
      }
    }

    #api() {
      return (this.getAttribute("api") ?? script?.src.replace(/\/[^/]*$/, "") ?? "").replace(/\/$/, "");
    }

    #request(lines) {
      const cart = lines.map(({ item_id, quantity, unit_price }) => ({ item_id: String(item_id), quantity, unit_price }));
      const request = { cart, top_n: 3, top_bundles: 2 };
      for (const field of ["promotion", "threshold", "max_overshoot", "top_n", "top_bundles", "max_quantity", "max_bundle_size"]) {
        const value = this.getAttribute(field.replaceAll("_", "-"));
        if (value) request[field] = /^top|quantity|size/.test(field) ? Number(value) : value;
      }
      return request;
    }

    #say(key, values = {}) {
      const text = JSON.parse(this.getAttribute("text") || "{}")[key] ?? TEXT[key];
      return text.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
    }

    #locale() {
      return (this.getAttribute("locale") || this.closest("[lang]")?.lang)?.replace("_", "-") || undefined;
    }

    #money(amount) {
      const { currency } = this.#reply;
      const digits = amount.split(".")[1]?.length ?? 0;
      const style = currency ? { style: "currency", currency } : {};
      return new Intl.NumberFormat(this.#locale(), { ...style, minimumFractionDigits: digits }).format(amount);
    }

    #reward({ label, save, free_shipping }, earned) {
      const parts = [Number(save) > 0 && this.#say("save", { amount: this.#money(save) })];
      if (free_shipping && !(earned?.free_shipping && parts[0])) parts.push(this.#say("freeShipping"));
      return label || new Intl.ListFormat(this.#locale()).format(parts.filter(Boolean));
    }

    #build() {
      const parts = {
        status: make("p", { class: "status", role: "status", tabindex: -1 }),
        bar: make("div", { class: "bar", role: "progressbar" }, make("div")),
        fault: make("p", { class: "fault", role: "alert" }),
        lists: make("div"),
      };
      const section = make("section", { part: "panel" }, ...Object.values(parts));
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(STYLE);
      this.attachShadow({ mode: "open" }).append(section);
      this.shadowRoot.adoptedStyleSheets = [sheet];
      return { ...parts, section };
    }

    #render() {
      const { section, lists, status } = this.#parts;
      const { gap, items, bundles, top_ups, partial, promotion } = this.#reply;
      const canAdd = (item) => this.#adapter.canAdd?.(item) ?? true;
      const rows = (entries) => entries.filter((entry) => (entry.items || [entry]).every(canAdd)).map((entry) => this.#row(entry));
      const groups = [
        [Number(gap) > 0 ? "items" : "companions", rows(items)],
        [items.length ? "bundles" : "bundlesOnly", rows(bundles)],
        ["topUps", rows(top_ups.slice(0, 1))],
        ["partial", rows(partial)],
      ].filter(([, found]) => found.length);
      const hadFocus = lists.contains(this.shadowRoot.activeElement);
      section.setAttribute("aria-label", this.#say("label"));
      lists.replaceChildren(...groups.flatMap(([title, found]) => [
        make("p", { class: "title", id: title }, this.#say(title)),
        make("ul", { "aria-labelledby": title }, ...found),
      ]));
      this.#renderProgress();
      this.hidden = promotion?.active === false || (gap === null && !groups.length);
      if (hadFocus) status.focus({ preventScroll: true });
    }

    #renderProgress() {
      const { status, bar } = this.#parts;
      const { gap, subtotal, promotion } = this.#reply;
      const isOpen = Number(gap) > 0, shipping = { free_shipping: true };
      const earned = promotion ? promotion.earned : gap !== null && !isOpen && shipping;
      const next = isOpen && (promotion ? promotion.next : shipping);
      status.replaceChildren(...[
        earned && make("span", { class: "earned" }, this.#say("reached", { reward: this.#reward(earned) }), " "),
        next && make("span", {}, this.#say("away", { gap: this.#money(gap), reward: this.#reward(next, earned) })),
      ].filter(Boolean));
      const counted = Number(promotion ? promotion.counted : subtotal);
      const percent = isOpen ? Math.floor((100 * counted) / (counted + Number(gap))) : 100;
      bar.hidden = gap === null;
      bar.setAttribute("aria-label", this.#say("progress"));
      bar.setAttribute("aria-valuenow", percent);
      bar.firstChild.style.width = `${percent}%`;
    }

    #row(entry) {
      const items = (entry.items || [entry]).map((item) => ({ quantity: 1, ...item }));
      const isTopUp = !entry.items && entry.quantity;
      const names = items.map((item) => (item.quantity > 1 && !isTopUp ? `${item.quantity} × ` : "") + nameOf(item));
      const links = items.flatMap((item, at) => [
        at && " + ", safeUrl(item.url) ? make("a", { href: item.url }, names[at]) : names[at],
      ]);
      const pictures = items.filter((item) => safeUrl(item.image_url)).slice(0, 4).map((item) => {
        const picture = make("img", { src: item.image_url, alt: "", loading: "lazy" });
        picture.onerror = () => picture.remove();
        return picture;
      });
      const digits = items[0].price?.split(".")[1]?.length ?? 0;
      const total = items.reduce((sum, item) => sum + item.price * item.quantity, 0).toFixed(digits);
      const amount = items[0].price && this.#money(total);
      const notes = [
        isTopUp ? this.#say("more", { quantity: entry.quantity, amount }) : this.#reason(entry),
        entry.remaining && this.#say("remaining", { amount: this.#money(entry.remaining) }),
        Number(entry.extra_cost) < Number(total) &&
          this.#say(entry.extra_cost > 0 ? "extra" : "noExtra", { amount: this.#money(entry.extra_cost) }),
      ];
      const action = this.#say(entry.items ? "addAll" : "add");
      const button = make("button", { type: "button", part: "button", "aria-label": `${action}: ${names.join(", ")}` }, action);
      button.onclick = () => this.#add(items);
      return make("li", {},
        pictures.length && make("span", { class: "pictures" }, ...pictures),
        make("span", { class: "words" }, ...links, ...notes.map((note) => note && make("small", {}, note))),
        amount && make("b", {}, items.some((item) => item.estimated) ? this.#say("estimated", { amount }) : amount),
        button);
    }

    #reason({ evidence, because, because_name }) {
      const isComplete = because || evidence === "popular" || evidence === "pinned";
      return isComplete && this.#say(evidence, { name: because_name || because });
    }

    async #add(items) {
      if (this.#isAdding) return;
      const { section, fault } = this.#parts;
      this.#isAdding = true;
      section.setAttribute("aria-busy", true);
      fault.textContent = "";
      try {
        await this.#adapter.add(items);
        // A theme draws its own cart, so it is reloaded unless the page takes that on.
        if (this.#adapter.changes && this.emit("added", { items })) return location.reload();
      } catch (error) {
        fault.textContent = this.#say("failed");
        this.emit("error", { error });
      }
      await this.refresh();
      this.#isAdding = false;
      section.removeAttribute("aria-busy");
    }
  }

  if (!customElements.get("cart-fill")) customElements.define("cart-fill", CartFill);
  // A script tag with data- attributes puts the widget in its own place.
  const settings = [...(script?.attributes ?? [])].filter(({ name }) => name.startsWith("data-"));
  if (settings.some(({ name }) => /^data-(promotion|threshold|platform)$/.test(name))) {
    script.after(make("cart-fill", Object.fromEntries(settings.map(({ name, value }) => [name.slice(5), value]))));
  }
})();
