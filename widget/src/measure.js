// The visitor's id, and reports of what was really seen, clicked and added. It loads on demand.
const COOKIE = "cartfill_visitor", ATTRIBUTE = "_cartfill_visitor", YEAR = 31_536_000;
const CONSENT_EVENTS = ["cartfill:consent", "wp_listen_for_consent_change", "visitorConsentCollected"];

const stored = () => document.cookie.match(`(?:^|; )${COOKIE}=(\\w+)`)?.[1];
const store = (id, seconds) => { document.cookie = `${COOKIE}=${id}; path=/; max-age=${seconds}; samesite=lax`; };

export function track(widget, usualMode) {
  // The page's own word, else the WP Consent API's, else Shopify's.
  const mayMeasure = () => (widget.getAttribute("measure") ?? usualMode) !== "consent" ||
    (window.cartfillConsent ?? window.wp_has_consent?.("statistics") ?? window.Shopify?.customerPrivacy?.analyticsProcessingAllowed());
  for (const name of CONSENT_EVENTS) document.addEventListener(name, () => setTimeout(() => widget.refresh()));
  window.Shopify?.loadFeatures?.([{ name: "consent-tracking-api", version: "0.1" }], () => widget.refresh());
  let observer, attached;

  return {
    visitor(cart) {
      const isAllowed = mayMeasure();
      if (isAllowed === false) store("", 0);
      else if (isAllowed && !stored()) store([...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join(""), YEAR);
      // A browser that keeps no cookie would be a new visitor on every page.
      const id = isAllowed ? stored() : undefined;
      if (cart.attributesUrl && cart.attributes?.[ATTRIBUTE] !== id && attached !== id) {
        const body = JSON.stringify({ attributes: { [ATTRIBUTE]: (attached = id) ?? "" } });
        fetch(cart.attributesUrl, { method: "POST", body, headers: { "content-type": "application/json" }, keepalive: true }).catch(() => {});
      }
      return id;
    },

    watch(visitor_id, reply_id, rows) {
      observer?.disconnect();
      if (!reply_id) return;
      function report(action, entries) {
        const events = entries.flatMap(({ list, items }) => items.map(({ item_id, evidence }) => ({ action, list, item_id, evidence })));
        if (events.length && mayMeasure()) navigator.sendBeacon(`${widget.api}/v1/events`, JSON.stringify({ visitor_id, reply_id, events }));
      }
      observer = new IntersectionObserver((changes, self) => {
        const seen = changes.filter(({ intersectionRatio }) => intersectionRatio >= 0.5).map(({ target }) => target);
        for (const row of seen) self.unobserve(row);
        report("shown", seen.map((row) => rows.get(row)));
      }, { threshold: 0.5 });
      for (const [row, entry] of rows) {
        observer.observe(row);
        entry.report = (action) => report(action, [entry]);
        row.addEventListener("click", ({ target }) => target.closest("a, button") && entry.report("clicked"), true);
      }
    },
  };
}
