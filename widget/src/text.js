// The words and amounts, in the page's language.
import ENGLISH from "../../app/cartfill/web/text/en.json";

const TRANSLATED = ["de", "es", "fr", "it", "ja", "nl", "pt", "zh"];
const loaded = {};

function translation(api, language) {
  if (!TRANSLATED.includes(language)) return {};
  return (loaded[language] ??= fetch(`${api}/v1/widget/text/${language}.json`, { signal: AbortSignal.timeout(3000) })
    .then((response) => response.json())
    .catch(() => void delete loaded[language]));
}

export async function wordsFor(widget) {
  let locale = (widget.getAttribute("locale") || widget.closest("[lang]")?.lang)?.replaceAll("_", "-") || undefined;
  try {
    new Intl.Locale(locale ?? "en");
  } catch {
    locale = locale.slice(0, 2);
  }
  const own = JSON.parse(widget.getAttribute("text") || "{}");
  const texts = { ...ENGLISH, ...(await translation(widget.api, locale?.split("-")[0].toLowerCase())), ...own };
  return (currency) => {
    const say = (key, values = {}) => texts[key].replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
    const style = currency ? { style: "currency", currency } : {};
    const money = (amount) =>
      new Intl.NumberFormat(locale, { ...style, minimumFractionDigits: amount.split(".")[1]?.length ?? 0 }).format(amount);
    function reward({ label, save, free_shipping }, earned) {
      const parts = [Number(save) > 0 && say("save", { amount: money(save) })];
      if (free_shipping && !(earned?.free_shipping && parts[0])) parts.push(say("freeShipping"));
      return label || new Intl.ListFormat(locale).format(parts.filter(Boolean));
    }
    return { say, money, reward };
  };
}
