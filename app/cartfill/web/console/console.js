// What the pages need beyond HTML: links with a secret, uploads, the picker, and the widget's previews.
const all = (selector) => [...document.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const RELOAD = 2000;

for (const field of location.hash.length > 1 ? all("[data-from-link]") : []) {
  field.value = decodeURIComponent(location.hash.slice(1));
  if (field.dataset.fromLink) field.form.submit();
}
// This drops a link's secret. It also makes the answer to a form a page that Back can return to.
history.replaceState(null, "", location.pathname + location.search.replace(/[?&]done=\w*$|^\?success=.*/, ""));

addEventListener("submit", (event) => {
  const form = event.target, question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  const isRepeat = event.timeStamp - form.dataset.sentAt < 1000;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  else form.dataset.sentAt = event.timeStamp;
});

const zone = document.querySelector("#timezone");
if (zone) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;

let isTyping = false;
addEventListener("input", () => { isTyping = true; });

// A notice of something under way. The page is loaded again once that has changed.
for (const notice of all("[data-reload]").slice(0, 1)) {
  const timer = setInterval(async () => {
    const html = await fetch(location.pathname).then((reply) => reply.text(), () => null);
    const now = html && new DOMParser().parseFromString(html, "text/html").querySelector("[data-reload]");
    if (!html) return;
    if (now?.dataset.reload === notice.dataset.reload) return void (notice.textContent = now.textContent);
    clearInterval(timer);
    // What is being typed comes first.
    if (isTyping) return void notice.replaceChildren(make("a", { href: location.pathname, textContent: "There is news. Load this page again." }));
    location.assign(location.pathname);
  }, RELOAD);
}

for (const input of all("[data-upload]")) {
  input.onchange = async () => {
    const [file] = input.files, { upload, csrf, then } = input.dataset, note = input.nextElementSibling;
    if (!file) return;
    note.textContent = "Uploading ...";
    const sent = { method: "POST", body: file, headers: { "x-csrf": csrf, "content-type": "application/octet-stream" } };
    const reply = await fetch(`/admin/upload/${upload}?${new URLSearchParams({ name: file.name })}`, sent).catch(() => null);
    input.value = "";
    if (reply?.ok) return then ? ((note.textContent = "Reading it ..."), location.assign(then)) : ((note.textContent = ""), input.form.requestSubmit());
    const refusal = new DOMParser().parseFromString((await reply?.text()) ?? "", "text/html").querySelector("[role=alert]");
    note.textContent = refusal?.textContent ?? "It was not taken: it may be too large, or your login has expired. Nothing was changed.";
  };
}

// Items are chosen by name. The field behind the picker holds their ids.
for (const field of all("textarea[data-names]")) {
  const names = JSON.parse(field.dataset.names), ids = new Set(field.value.split("\n").filter(Boolean));
  const search = make("input", { type: "search", id: field.id, placeholder: "Search by name", autocomplete: "off" });
  const [chosen, found] = [1, 2].map(() => make("div", { className: "chips" }));
  const chip = (text, ariaLabel, onclick) => make("button", { type: "button", className: "quiet", textContent: text, ariaLabel, onclick });
  function draw() {
    field.value = [...ids].join("\n");
    chosen.replaceChildren(...[...ids].map((id) => chip(`${names[id] ?? id} ×`, `Remove ${names[id] ?? id}`, () => { ids.delete(id); draw(); search.focus(); })));
  }
  search.onkeydown = (event) => event.key !== "Enter";
  search.oninput = async () => {
    const q = search.value, items = q.trim() ? await (await fetch(`/admin/items?${new URLSearchParams({ q })}`)).json() : [];
    if (q !== search.value) return;
    found.replaceChildren(...items.map(({ item_id, name }) => chip(`+ ${name}`, `Choose ${name}`, () => {
      names[item_id] = name;
      ids.add(item_id);
      search.value = "";
      found.replaceChildren();
      draw();
      search.focus();
    })));
  };
  Object.assign(field, { id: "", hidden: true }).after(chosen, search, found);
  draw();
}

const widget = document.querySelector("cart-fill"), look = document.querySelector("#look");
if (widget) {
  widget.cart = JSON.parse(widget.dataset.cart).map((item_id) => ({ item_id }));
  widget.addEventListener("cartfill:add", ({ detail }) => {
    const url = new URL(location);
    for (const { item_id } of look ? [] : detail.items) url.searchParams.append("item", item_id);
    location.assign(url);
  });
}
if (look) {
  look.oninput = () => {
    const texts = [...new FormData(look)].filter(([name, text]) => name.startsWith("text.") && text);
    widget.style.setProperty("--cartfill-accent", look.accent.value);
    widget.setAttribute("top-picks", Math.min(Math.max(parseInt(look.rows.value) || 4, 1), 10));
    widget.setAttribute("text", JSON.stringify(Object.fromEntries(texts.map(([name, text]) => [name.slice(5), text]))));
    widget.refresh?.();
  };
  look.oninput();
}
