// The words and amounts, in the page's language.
import ENGLISH from "../../app/cartfill/web/text/en.json";
import { digitsOf, look, pause } from "./page.js";

const TRANSLATED = ["de", "es", "fr", "it", "ja", "nl", "pt", "zh"];
const loaded = {}, WAIT = 1500;

// A slow one is not waited for. The widget is drawn again when it comes.
async function translation(widget, language) {
  if (!TRANSLATED.includes(language)) return {};
  const loading = (loaded[language] ??= fetch(`${widget.api}/v1/widget/text/${language}.json`)
    .then((response) => response.json())
    .catch(() => void delete loaded[language]));
  const found = await Promise.race([loading, pause(WAIT)]);
  if (!found) loading.then((late) => late && widget.refresh());
  return found;
}

export async function wordsFor(widget) {
  let locale = (widget.getAttribute("locale") || widget.closest("[lang]")?.lang)?.replaceAll("_", "-") || undefined;
  try {
    new Intl.Locale(locale ?? "en");
  } catch {
    locale = locale.slice(0, 2);
  }
  const own = JSON.parse(widget.getAttribute("text") || "{}");
  const texts = { ...ENGLISH, ...(await translation(widget, locale?.split("-")[0].toLowerCase())), ...look.text, ...own };
  return (currency) => {
    const say = (key, values = {}) => texts[key].replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
    const style = currency ? { style: "currency", currency } : {};
    // A currency knows its own decimals. More are shown only where the amount needs them.
    const decimals = (amount) => (currency && Number.isInteger(Number(amount)) ? undefined : digitsOf(amount));
    const money = (amount) => new Intl.NumberFormat(locale, { ...style, minimumFractionDigits: decimals(amount) }).format(amount);
    function reward({ label, gift, save, free_shipping }, earned) {
      const parts = [gift, Number(save) > 0 && say("save", { amount: money(save) })];
      if (free_shipping && !(earned?.free_shipping && parts.some(Boolean))) parts.push(say("freeShipping"));
      return label || new Intl.ListFormat(locale).format(parts.filter(Boolean));
    }
    return { say, money, reward, key: JSON.stringify([texts, locale, currency]) };
  };
}
