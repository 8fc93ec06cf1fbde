// Small helpers. Everything from the API or the shop enters the page as text, never as markup.
export const script = document.currentScript;

// What the server put before this script: the owner's choices, and the store's currency.
export const look = window.cartfillLook ?? {};

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

export const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
export const safeUrl = (url) => (/^(https?:\/\/|\/)/i.test(url || "") ? url : null);
export const decimal = (minor, digits) => (minor / 10 ** digits).toFixed(digits);
export const sum = (values) => values.reduce((total, value) => total + Number(value), 0);
export const digitsOf = (amount) => String(amount).split(".")[1]?.length ?? 0;
// The 1e-6 is for floats: 24.9 * 3 is 74.70, and not just under it.
export const roundedDown = (amount, digits) => decimal(Math.floor(amount * 10 ** digits + 1e-6), digits);
export const roundedUp = (amount, digits) => decimal(Math.ceil(amount * 10 ** digits - 1e-6), digits);
export const pause = (milliseconds) => new Promise((resolve) => { setTimeout(resolve, milliseconds); });
export const PATIENCE = 8000;

export function digitsIn(currency) {
  if (!currency || currency === look.currency) return look.digits ?? 2;
  return new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().maximumFractionDigits;
}

export async function call(url, body, headers) {
  const post = { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json", ...headers } };
  const response = await fetch(url, { ...(body && post), cache: "no-store", signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(`${response.status} from ${url}: ${await response.text()}`);
  return response;
}

export const json = async (...request) => (await call(...request)).json();

export function onRequests(pattern, changed, signal) {
  const observer = new PerformanceObserver((list) => {
    if (list.getEntries().some(({ name }) => pattern.test(name.replace(/%2F/gi, "/")))) changed();
  });
  observer.observe({ type: "resource" });
  signal.addEventListener("abort", () => observer.disconnect());
}
