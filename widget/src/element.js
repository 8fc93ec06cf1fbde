// The element: when to ask again, and adding to the cart.
//
// An adapter can `read` the shop's cart, `watch` it and `add` to it. One for a platform can also `quote`
// suggestions, and `redraw` the theme's cart.
import { plain } from "./adapters/plain.js";
import { shopify } from "./adapters/shopify.js";
import { woocommerce } from "./adapters/woocommerce.js";
import { groupsOf, hasNote, requestFor, standingOf } from "./claims.js";
import { json, script } from "./page.js";
import { wordsFor } from "./text.js";
import { View } from "./view.js";

const ADAPTERS = { plain, shopify, woocommerce };
const DOUBLE_CLICK = 500, LONGEST_WAIT = 86_400;
const otherTabs = new BroadcastChannel("cartfill");
let clickedAt = -Infinity;

export class CartFill extends HTMLElement {
  static observedAttributes = ["api", "promotion", "threshold", "locale", "currency", "text", "top-n", "customer-token", "measure"];
  #cart; #adapter; #view; #connection; #isAdding; #isOutOfSight; #shown; #timer; #tracker;
  #latest = 0;

  get cart() { return this.#cart; }
  set cart(lines) { this.#cart = lines; this.refresh(); }
  get api() { return (this.getAttribute("api") ?? script?.src.replace(/\/[^/]*$/, "") ?? "").replace(/\/$/, ""); }

  connectedCallback() {
    if (Object.hasOwn(this, "cart")) {  // The page set it before this script ran.
      this.#cart = this.cart;
      delete this.cart;
    }
    this.hidden = true;
    this.#view ??= new View(this, (entry, click) => this.#add(entry, click));
    this.#adapter = (ADAPTERS[this.getAttribute("platform")] || plain)(this);
    const { signal } = (this.#connection = new AbortController());
    const recheck = () => document.hidden || this.#update();
    otherTabs.addEventListener("message", recheck, { signal });
    for (const name of ["focus", "pageshow", "visibilitychange"]) addEventListener(name, recheck, { signal });
    this.#adapter.watch(signal, (change) => this.#follow(change));
    if (this.hasAttribute("lazy")) this.#waitForSight(signal);
    this.emit("ready");
    this.#follow();
  }

  disconnectedCallback() {
    this.#connection.abort();
    this.#adapter = null;
  }

  attributeChangedCallback() { this.refresh(); }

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
    this.#shown = null;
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

  // Reads the cart, and asks again unless what is shown still holds.
  async #update() {
    const turn = ++this.#latest, isLatest = () => turn === this.#latest && this.#adapter;
    await null;  // Several changes at once make one request.
    if (!isLatest() || this.#isAdding || this.#isOutOfSight) return;
    try {
      const adapter = this.#adapter, cart = await adapter.read(), state = JSON.stringify(cart);
      if (!cart || !isLatest() || (state === this.#shown?.state && Date.now() < this.#shown.until)) return;
      this.#shown = null;
      this.#view.withdraw();
      const { request, shown } = requestFor(cart, (name) => this.getAttribute(name), adapter.quote);
      const askedAt = Date.now(), words = wordsFor(this), tracker = await this.#measuring();
      request.visitor_id = tracker?.visitor(cart);
      const [reply, wordsIn] = await Promise.all([json(`${this.api}/v1/recommendations`, request), words]);
      if (!isLatest()) return;
      const currency = cart.currency || this.getAttribute("currency")?.toUpperCase();
      if (currency && reply.currency && currency !== reply.currency) throw new Error(`the cart is in ${currency}`);
      const standing = standingOf(reply, cart);
      const groups = await groupsOf(reply, standing, shown, adapter.quote).catch((error) => {
        this.emit("error", { error });
        return [];
      });
      if (!isLatest()) return;
      this.#view.show(standing, groups, wordsIn(reply.currency || currency));
      tracker?.watch(request.visitor_id, reply.reply_id, this.#view.rows);
      this.hidden = hasNote(reply, "holdout") || reply.promotion?.active === false || !(standing.earned || standing.next || groups.length);
      this.#shown = { state, until: askedAt + 1000 * Math.min(reply.promotion?.ends_in ?? Infinity, LONGEST_WAIT) };
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.refresh(), Math.max(this.#shown.until - Date.now(), 250));
    } catch (error) {
      if (!isLatest()) return;
      this.#withdraw();
      this.hidden = true;
      this.emit("error", { error });
    }
  }

  // Its code is loaded only by a shop that measures.
  #measuring() {
    return this.hasAttribute("measure") &&
      (this.#tracker ??= import(`${this.api}/v1/widget/measure.js`).then(({ track }) => track(this), () => null)) || null;
  }

  async #add(entry, click) {
    // The second click of a double click may land on whatever was drawn there since the first.
    const isRepeat = click.detail > 1 || (click.detail && click.timeStamp - clickedAt < DOUBLE_CLICK);
    if (isRepeat || this.#isAdding) return;
    clickedAt = click.timeStamp;
    const adapter = this.#adapter, { items } = entry;
    this.#isAdding = true;
    this.#view.showFault(false);
    this.#withdraw();
    try {
      await adapter.add(items);
      entry.report?.("added");
      // A theme draws its own cart, so it is reloaded unless the page or the adapter takes that on.
      const isLeftToUs = adapter.redraw && this.emit("added", { items });
      const isRedrawn = isLeftToUs && this.hasAttribute("redraw") && (await adapter.redraw().catch(() => false));
      if (isLeftToUs && !isRedrawn) return location.reload();
    } catch (error) {
      this.#view.showFault(true);
      this.emit("error", { error });
    }
    this.#isAdding = false;
    await this.#follow();
  }
}
