// Drawing the panel.
import { make, safeUrl } from "./page.js";
import STYLE from "./style.css";

const nameOf = (item) => item.name || item.item_id;

export class View {
  #status = make("p", { class: "status", role: "status", tabindex: -1 });
  #bar = make("div", { class: "bar", role: "progressbar" }, make("div"));
  #fault = make("p", { class: "fault", role: "alert" });
  #lists = make("div", { class: "lists" });
  #section = make("section", { part: "panel" }, this.#status, this.#bar, this.#fault, this.#lists);
  #root; #onAdd; #words;
  rows = new Map();  // Each row's entry.

  constructor(host, onAdd) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    this.#root = host.attachShadow({ mode: "open" });
    this.#root.adoptedStyleSheets = [sheet];
    this.#root.append(this.#section);
    this.#onAdd = onAdd;
  }

  // Takes back every claim, but keeps its room, so that the page does not jump.
  withdraw() {
    if (this.#lists.contains(this.#root.activeElement)) this.#status.focus({ preventScroll: true });
    if (this.#section.ariaBusy !== "true") this.#section.style.minHeight = `${this.#section.offsetHeight}px`;
    this.#section.ariaBusy = true;
    this.#status.replaceChildren();
    this.#lists.replaceChildren();
    this.#bar.hidden = true;
  }

  showFault(hasFailed) {
    this.#fault.textContent = hasFailed ? this.#words.say("failed") : "";
  }

  show({ earned, next, gap, percent }, groups, words) {
    const { say, money, reward } = (this.#words = words);
    this.rows = new Map();
    this.#section.ariaLabel = say("label");
    this.#section.ariaBusy = false;
    this.#section.style.minHeight = "";
    this.#status.replaceChildren(...[
      earned && make("span", { class: "earned" }, say("reached", { reward: reward(earned) }), " "),
      next && make("span", {}, say("away", { gap: money(gap), reward: reward(next, earned) })),
    ].filter(Boolean));
    this.#bar.hidden = !(earned || next);
    this.#bar.ariaLabel = say("progress");
    this.#bar.ariaValueNow = percent;
    this.#bar.firstChild.style.width = `${percent}%`;
    this.#lists.replaceChildren(...groups.flatMap(([title, entries]) => [
      make("p", { class: "title", id: title }, say(title)),
      make("ul", { "aria-labelledby": title }, ...entries.map((entry) => this.#row(entry))),
    ]));
  }

  #row(entry) {
    const { say, money } = this.#words, { items, list } = entry, [first] = items;
    const names = items.map((item) => (item.quantity > 1 && list === "bundles" ? `${item.quantity} × ` : "") + nameOf(item));
    const links = items.flatMap((item, at) => [
      at && " + ", safeUrl(item.url) ? make("a", { href: item.url }, names[at]) : names[at],
    ]);
    const pictures = items.filter((item) => safeUrl(item.image_url)).slice(0, 4).map((item) => {
      const picture = make("img", { src: item.image_url, alt: "", loading: "lazy" });
      picture.onerror = () => picture.remove();
      return picture;
    });
    const digits = first.price?.split(".")[1]?.length ?? 0;
    const total = items.reduce((sum, item) => sum + item.price * item.quantity, 0).toFixed(digits);
    const amount = first.price && money(total);
    const hasReason = entry.evidence && (entry.because || ["popular", "pinned", "bought_before"].includes(entry.evidence));
    const notes = [
      list === "top_ups" && say("more", { quantity: first.quantity, amount }),
      hasReason && say(entry.evidence, { name: entry.because_name || entry.because }),
      entry.remaining && say("remaining", { amount: money(entry.remaining) }),
      Number(entry.extra_cost) < Number(total) &&
        say(entry.extra_cost > 0 ? "extra" : "noExtra", { amount: money(entry.extra_cost) }),
    ];
    const page = safeUrl(first.choose), action = say(page ? "choose" : list === "bundles" ? "addAll" : "add");
    const common = { part: "button", class: "action", "aria-label": `${action}: ${names.join(", ")}` };
    const button = make(page ? "a" : "button", { ...common, ...(page ? { href: page } : { type: "button" }) }, action);
    if (!page) button.onclick = (event) => this.#onAdd(entry, event);
    const row = make("li", {},
      pictures.length && make("span", { class: "pictures" }, ...pictures),
      make("span", { class: "words" }, ...links, ...notes.map((note) => note && make("small", {}, note))),
      make("span", { class: "buy" },
        amount && make("b", {}, items.some((item) => item.estimated) ? say("estimated", { amount }) : amount), button));
    this.rows.set(row, entry);
    return row;
  }
}
