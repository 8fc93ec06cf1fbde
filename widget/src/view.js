// Drawing the panel.
import { look, make } from "./page.js";
import { rowOf } from "./row.js";
import STYLE from "./style.css";

const PHONE = 600, SHARE_OF_SCREEN = 1 / 3;

export class View {
  #status = make("p", { class: "status", role: "status", tabindex: -1 });
  #bar = make("div", { class: "bar", role: "progressbar" }, make("div"));
  #fault = make("p", { class: "fault", role: "alert" });
  #lists = make("div", { class: "lists" });
  #more = make("button", { class: "more", type: "button", hidden: "" });
  #section = make("section", { part: "panel" }, this.#status, this.#bar, this.#fault, this.#lists, this.#more);
  #root; #onAdd; #drawn; #isUnfolded;
  rows = new Map();  // Each row's entry.

  constructor(host, onAdd) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    this.#root = host.attachShadow({ mode: "open" });
    this.#root.adoptedStyleSheets = [sheet];
    this.#root.append(this.#section);
    this.#onAdd = onAdd;
    if (look.accent) this.#section.style.setProperty("--accent", `var(--cartfill-accent, ${look.accent})`);
    if (look.on_accent) this.#section.style.setProperty("--on-accent", look.on_accent);
    this.#more.onclick = () => {
      const next = this.#lists.querySelector("li[hidden] :is(a, select, button)");
      this.#isUnfolded = true;
      this.#fold();
      next.focus();
    };
  }

  // Takes back every claim, but keeps its room, so that the page does not jump.
  withdraw() {
    if (this.#lists.contains(this.#root.activeElement)) this.#status.focus({ preventScroll: true });
    if (this.#section.ariaBusy !== "true") this.#section.style.minHeight = `${this.#section.offsetHeight}px`;
    this.#section.ariaBusy = true;
    this.#status.replaceChildren();
    this.#lists.replaceChildren();
    this.#fault.replaceChildren();
    this.#bar.hidden = this.#more.hidden = true;
    this.#drawn = null;
  }

  // Returns whether anything changed. The same content is left alone, with its focus and its chosen sizes.
  show(progress, groups, words, hasFailed) {
    const content = JSON.stringify([progress, groups, words.key, hasFailed]), { say } = words;
    if (content === this.#drawn) return false;
    this.#drawn = content;
    this.#section.ariaLabel = say("label");
    this.#section.ariaBusy = false;
    this.#section.style.minHeight = "";
    this.#status.replaceChildren(...statusOf(progress, words));
    this.#fault.textContent = hasFailed ? say("failed") : "";
    this.#more.textContent = say("showMore");
    this.#bar.hidden = !(progress.earned || progress.next);
    this.#bar.ariaLabel = say("progress");
    this.#bar.ariaValueNow = progress.percent;
    this.#bar.firstChild.style.width = `${progress.percent}%`;
    // On a platform, `root` is its API's, and the shop itself gives the links.
    const { host } = this.#root, prefix = !/shopify|woocommerce/.test(host.getAttribute("platform")) && host.getAttribute("root");
    this.rows = new Map();
    const row = (entry) => {
      const drawn = rowOf(entry, words, prefix, this.#onAdd);
      this.rows.set(drawn, entry);
      return drawn;
    };
    this.#lists.replaceChildren(...groups.flatMap(([title, entries]) => [
      make("p", { class: "title", id: title }, say(title)),
      make("ul", { "aria-labelledby": title }, ...entries.map(row)),
    ]));
    this.#fold();
    return true;
  }

  // On a phone it leaves the screen to the cart, until the shopper asks for more.
  #fold() {
    const rows = [...this.rows.keys()];
    for (const part of [...rows, ...this.#lists.children]) part.hidden = false;
    this.#more.hidden = true;
    const isTall = () => !this.#isUnfolded && innerWidth < PHONE && this.#section.offsetHeight > innerHeight * SHARE_OF_SCREEN;
    while (rows.length > 1 && isTall()) {
      const row = rows.pop(), list = row.parentElement;
      row.hidden = true;
      this.#more.hidden = false;
      list.hidden = list.previousSibling.hidden = row === list.firstChild;
    }
  }
}

function statusOf({ earned, next, gap, hasProduct, isUnchosen }, { say, money, reward }) {
  const has = earned && reward(isUnchosen ? { ...earned, free_shipping: false, label: null } : earned);
  const coming = next && reward(next, earned), away = hasProduct ? "awayWith" : coming === has ? "awayAgain" : "away";
  return [
    has && make("span", { class: "earned" }, say(hasProduct ? "reachedWith" : "reached", { reward: has }), " "),
    isUnchosen && make("span", {}, say("unchosen"), " "),
    next && make("span", {}, say(away, { gap: money(gap), reward: coming })),
  ].filter(Boolean);
}
