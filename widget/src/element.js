// The element: when to ask again, and adding to the cart.
//
// An adapter can `read` the shop's cart, `watch` it and `add` to it. One for a platform can also `quote`
// suggestions, and `redraw` the theme's cart.
import { plain } from "./adapters/plain.js";
import { shopify } from "./adapters/shopify.js";
import { woocommerce } from "./adapters/woocommerce.js";
import { hasNote, progressOf, requestFor, withProduct } from "./claims.js";
import { groupsOf } from "./entries.js";
import { PATIENCE, json, look, pause, script } from "./page.js";
import { wordsFor } from "./text.js";
import { View } from "./view.js";

const ADAPTERS = { plain, shopify, woocommerce };
const DOUBLE_CLICK = 500, PRODUCT_CHECK = 300;
// In seconds: a price, the stock or a promotion may change under a page that stays open.
const LONGEST_AGE = 45;
const otherTabs = new BroadcastChannel("cartfill");
let clickedAt = -Infinity;

export class CartFill extends HTMLElement {
  static observedAttributes = ["api", "promotion", "threshold", "locale", "currency", "country", "rate", "product", "hidden", "text", "top-n", "customer-token", "measure"];
  #cart; #adapter; #view; #connection; #isAdding; #isOutOfSight; #timer; #tracker;
  #state;  // The cart that is on show, as JSON.
  #hasJustFailed; #failedState;
  #isShown = false;
  #latest = 0;

  get cart() { return this.#cart; }
  set cart(lines) { this.#cart = lines; this.refresh(); }
  get api() { return (this.getAttribute("api") ?? script?.src.replace(/\/[^/]*$/, "") ?? "").replace(/\/$/, ""); }
  get #isOnProduct() { return this.getAttribute("placement") === "product"; }

  connectedCallback() {
    if (Object.hasOwn(this, "cart")) {  // The page set it before this script ran.
      this.#cart = this.cart;
      delete this.cart;
    }
    const box = this.closest(".cartfill.cartfill-page");
    if (look.position === "below" && box && !box.dataset.isMoved) {
      box.dataset.isMoved = true;
      return box.parentElement.append(box);  // That connects it again.
    }
    this.#view ??= new View(this, (entry, way, click) => this.#add(entry, way, click));
    this.#adapter = (ADAPTERS[this.getAttribute("platform")] || plain)(this);
    this.#show(false);
    const { signal } = (this.#connection = new AbortController());
    const recheck = () => document.hidden || this.#update();
    otherTabs.addEventListener("message", recheck, { signal });
    for (const name of ["focus", "pageshow", "visibilitychange"]) addEventListener(name, recheck, { signal });
    this.#adapter.watch(signal, (change) => this.#follow(change));
    if (this.hasAttribute("lazy")) this.#waitForSight(signal);
    if (this.#isOnProduct) this.#followProduct(signal);
    this.emit("ready");
    this.#follow();
  }

  disconnectedCallback() {
    this.#connection?.abort();
    clearTimeout(this.#timer);
    this.#adapter = null;
  }

  attributeChangedCallback(name, old, value) {
    // A theme that morphs its cart copies the server's `hidden` back onto the tag.
    if (name === "hidden") this.#show(this.#isShown);
    else if (old !== value) this.refresh();
  }

  #show(isShown) {
    this.#isShown = isShown;
    if (this.#adapter && this.hidden === isShown) this.hidden = !isShown;
  }

  emit(name, detail) {
    return this.dispatchEvent(new CustomEvent(`cartfill:${name}`, { detail, bubbles: true, composed: true, cancelable: true }));
  }

  refresh() {
    this.#withdraw();
    return this.#update();
  }

  // `change` is a promise, where the shop tells of a change that is still under way.
  async #follow(change) {
    this.#withdraw();
    await Promise.allSettled([change]);
    otherTabs.postMessage("");
    await this.refresh();
  }

  #withdraw() {
    this.#latest++;
    this.#state = null;
    this.#view?.withdraw();
  }

  // A closed drawer is on every page, and should cost the shop nothing there.
  #waitForSight(signal) {
    this.#isOutOfSight = true;
    const observer = new IntersectionObserver((entries) => {
      this.#isOutOfSight = !entries.at(-1).isIntersecting;
      this.#update();
    });
    observer.observe(this.parentElement);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  // Themes change the chosen variant in many ways, and few of them send an event.
  #followProduct(signal) {
    const chosen = () => JSON.stringify(this.#adapter?.product());
    let last = chosen();
    const timer = setInterval(() => {
      if (chosen() !== last) this.refresh();
      last = chosen();
    }, PRODUCT_CHECK);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  // Reads the cart, and asks again. While the cart is the same, what is shown stays until the reply.
  async #update() {
    const turn = ++this.#latest, isLatest = () => turn === this.#latest && this.#adapter;
    await null;  // Several changes at once make one request.
    if (!isLatest() || this.#isAdding || this.#isOutOfSight) return;
    let age = LONGEST_AGE;
    try {
      const adapter = this.#adapter, read = await adapter.read(), state = JSON.stringify(read);
      if (!read || !isLatest()) return;
      if (state !== this.#state) this.#view.withdraw();
      const { cart, quote } = this.#isOnProduct ? await withProduct(read, adapter) : { cart: read, quote: adapter.quote };
      if (!cart) return isLatest() && this.#show(false);
      const { request, shown } = requestFor(cart, (name) => this.getAttribute(name), adapter);
      const words = wordsFor(this), tracker = await this.#measuring();
      request.visitor_id = tracker?.visitor(cart);
      const [reply, wordsIn] = await Promise.all([json(`${this.api}/v1/recommendations`, request), words]);
      if (!isLatest()) return;
      const progress = progressOf(reply, cart);
      const groups = await groupsOf(reply, progress, shown, quote).catch((error) => {
        this.emit("error", { error });
        return [];
      });
      if (!isLatest()) return;
      const isOver = reply.promotion?.active === false && !hasNote(reply, "no_promise");
      this.#show(!hasNote(reply, "holdout") && !isOver && Boolean(progress.earned || progress.next || groups.length));
      // A failure is told of only beside the cart that it left.
      const hasFailed = this.#hasJustFailed || this.#failedState === state;
      this.#failedState = hasFailed && state;
      this.#hasJustFailed = false;
      if (this.#view.show(progress, groups, wordsIn(reply.currency || cart.currency), hasFailed)) {
        tracker?.watch(request.visitor_id, reply.reply_id, this.#view.rows);
      }
      this.#state = state;
      age = Math.min(reply.promotion?.ends_in ?? age, age);
    } catch (error) {
      if (!isLatest()) return;
      this.#withdraw();
      this.#show(false);
      this.emit("error", { error });
    }
    clearTimeout(this.#timer);
    const isEnding = age < LONGEST_AGE;
    this.#timer = setTimeout(() => (isEnding ? this.refresh() : document.hidden || this.#update()), Math.max(1000 * age, 250));
  }

  // Its code is loaded only by a shop that measures.
  #measuring() {
    if (!this.hasAttribute("measure") && !look.measure) return null;
    this.#tracker ??= import(`${this.api}/v1/widget/measure.js`).then(({ track }) => track(this, look.measure), () => null);
    return this.#tracker;
  }

  async #add(entry, way, click) {
    // The second click of a double click may land on whatever was drawn there since the first.
    const isRepeat = click.detail > 1 || (click.detail && click.timeStamp - clickedAt < DOUBLE_CLICK);
    if (isRepeat || this.#isAdding) return;
    clickedAt = click.timeStamp;
    const adapter = this.#adapter, { items, remove } = way;
    this.#isAdding = true;
    this.#hasJustFailed = this.#failedState = false;
    this.#withdraw();
    try {
      const giveUp = pause(2 * PATIENCE).then(() => "late");
      if (await Promise.race([adapter.add({ items, remove, list: entry.list }), giveUp])) throw new Error("the shop did not answer");
      entry.report?.("added");
      // A theme draws its own cart, so it is reloaded unless the page or the adapter takes that on.
      const isLeftToUs = adapter.redraw && this.emit("added", { items, remove });
      const isRedrawn = isLeftToUs && this.hasAttribute("redraw") && (await adapter.redraw().catch(() => false));
      if (isLeftToUs && !isRedrawn) return location.reload();
    } catch (error) {
      this.#hasJustFailed = true;
      this.emit("error", { error });
    }
    this.#isAdding = false;
    await this.#follow();
  }
}
