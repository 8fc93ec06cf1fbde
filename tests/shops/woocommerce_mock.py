"""A mock of WooCommerce with our plugin. The suite checks its replies' shapes against the real shop's."""

from html import escape
from urllib.parse import parse_qs, urlsplit

from shops.woocommerce_plan import (
    BASE,
    COUPONS,
    FREE_SHIPPING,
    PRODUCTS,
    RATES,
    SIZES,
    TAX_MODES,
    Case,
    threshold_of,
)
from shops.woocommerce_real import bare_tag

PRODUCT_OF = dict(enumerate(PRODUCTS, 100))


class MockShop:
    def __init__(self):
        self._context = None
        self.ids = {product["name"]: id_ for id_, product in PRODUCT_OF.items()}
        fields = {"type": "simple", "status": "publish", "sale_price": ""}
        self.exported = [fields | product | {"id": id_} for id_, product in PRODUCT_OF.items()]
        variations = [product for product in self.exported if "size" in product]
        for id_, (name, options) in enumerate(SIZES.items(), 200):
            sizes = [{"name": "Size", "variation": True, "options": options}]
            self.exported.append({"id": id_, "name": name, "type": "variable", "attributes": sizes})
            for product in [each for each in variations if each["name"].startswith(name)]:
                chosen = [{"name": "Size", "option": product["size"]}] if product["size"] else []
                product |= {"type": "variation", "parent_id": id_, "attributes": chosen}
                product["name"] = product["size"]

    def use(self, tax_mode, api, has_plugin=True):
        self.url, self._mode, self._has_plugin = api, TAX_MODES[tax_mode], has_plugin
        self.pages = {name: f"{api}/shop/{name}" for name in ("block", "classic", "bare")}

    def visit(self, page):
        self._lines, self._country, self._coupon = {}, BASE, None
        if page.context is not self._context:
            self._context = page.context
            page.context.route("**/shop/**", self._serve)
        return self._store

    def leave(self, page):
        """A page that stays open only reads this cart."""

    def quotes(self, _, asked):
        return list(map(self._quote, asked))

    def _serve(self, route):
        path, request = route.request.url.partition("/shop/")[2], route.request
        if path in self.pages:
            placed = '<cart-fill platform="woocommerce" redraw></cart-fill><script src="/widget.js" async></script>'
            link = '<link rel="https://api.w.org/" href="/shop/?rest_route=/">'
            widget = placed if self._has_plugin else bare_tag(self.url)
            return route.fulfill(
                body=f'<html lang="en">{link}<body>{widget}', content_type="text/html"
            )
        if "cartfill_quote" in path:
            return route.fulfill(json=list(map(self._quote, request.post_data_json)))
        if request.method == "POST" and request.headers.get("nonce") != "n1":
            return route.fulfill(status=401, json={"code": "woocommerce_rest_missing_nonce"})
        try:
            reply = self._store(
                path.partition("/v1/")[2].replace("&", "?", 1), request.post_data_json
            )
        except ValueError as error:
            return route.fulfill(status=400, json={"code": str(error)})
        return route.fulfill(json=reply, headers={"Nonce": "n1"})

    def _store(self, path, body=None):
        if path == "batch":
            return [self._store(*change) for change in body][-1]
        if path.startswith("products"):
            query = parse_qs(urlsplit(path).query)
            asked = map(int, query["include"][0].split(","))
            return [
                self._product(id_)
                for id_ in asked
                if ("size" in PRODUCT_OF[id_]) == ("type" in query)
            ]
        if path == "cart/add-item":
            lacks_size = PRODUCT_OF[body["id"]].get("size") == "" and not body.get("variation")
            if lacks_size or not self._takes(body["id"], body["quantity"]):
                raise ValueError("woocommerce_rest_product_not_purchasable")
            self._lines[body["id"]] = self._lines.get(body["id"], 0) + body["quantity"]
        elif path == "cart/update-item":
            self._lines[int(body["key"])] = body["quantity"]
        elif path == "cart/remove-item":
            del self._lines[int(body["key"])]
        elif path == "cart/apply-coupon":
            self._coupon = body["code"]
        elif path == "cart/update-customer":
            self._country = body["shipping_address"]["country"]
        return self._cart()

    def _most(self, id_):
        return (
            1
            if PRODUCT_OF[id_].get("sold_individually")
            else PRODUCT_OF[id_].get("stock_quantity", 9999)
        )

    def _takes(self, id_, quantity):
        is_for_sale = PRODUCT_OF[id_]["regular_price"] and "post_password" not in PRODUCT_OF[id_]
        return is_for_sale and self._lines.get(id_, 0) + quantity <= self._most(id_)

    def _net_and_rate(self, id_):
        cents, is_reduced = (
            100 * float(PRODUCT_OF[id_]["regular_price"] or 0),
            bool(PRODUCT_OF[id_].get("tax_class")),
        )
        if not self._mode:
            return cents, 0
        return cents / (1 + self._mode[0] * RATES[BASE][is_reduced] / 100), RATES[self._country][
            is_reduced
        ] / 100

    def _shown(self, net, tax):
        return round(net) + (round(tax) if self._mode and self._mode[1] else 0)

    def _price(self, id_):
        net, rate = self._net_and_rate(id_)
        return self._shown(net, net * rate)

    def _totals(self, lines):
        """Each line's subtotal and its tax, then both after the coupon, in cents."""
        coupon = COUPONS.get(self._coupon, {"amount": 0, "discount_type": "percent"})
        whole = sum(self._net_and_rate(id_)[0] * units for id_, units in lines.items())
        for id_, units in lines.items():
            net, rate = self._net_and_rate(id_)
            share = float(coupon["amount"]) * (
                0.01 if coupon["discount_type"] == "percent" else 100 / whole
            )
            left = 1 - min(share, 1) * PRODUCT_OF[id_]["name"].startswith(coupon.get("only", ""))
            yield [round(net * units * part) for part in (1, rate, left, left * rate)]

    def _standing(self, lines):
        """The gap, or None, and the counted total."""
        names = {PRODUCT_OF[id_]["name"]: units for id_, units in lines.items()}
        threshold = threshold_of(Case(names, self._country, self._coupon)) if lines else None
        at = 0 if (FREE_SHIPPING[self._country] or {}).get("ignore_discounts") == "yes" else 2
        counted = sum(self._shown(*line[at : at + 2]) for line in self._totals(lines)) / 100
        return None if threshold is None else max(round(threshold - counted, 2), 0), counted

    def _quote(self, wanted):
        if not all(self._takes(item["id"], item["quantity"]) for item in wanted):
            return None
        lines = self._lines | {
            it["id"]: self._lines.get(it["id"], 0) + it["quantity"] for it in wanted
        }
        lines = {id_: units for id_, units in lines.items() if units}
        sizes = [{"value": size, "name": size} for size in SIZES["Cap"]]
        any_size = {
            "choose": "/product/",
            "open": [{"attribute": "Size", "label": "Size", "values": sizes}],
        }
        items = [
            {"price": f"{self._price(item['id']) / 100:.2f}", "url": "/product/", "choose": None}
            | (any_size if PRODUCT_OF[item["id"]].get("size") == "" else {})
            for item in wanted
        ]
        counts = self._standing(lines)[1] - self._standing(self._lines)[1]
        return {"items": items, "counts": counts} | self._goal(lines)

    def _goal(self, lines):
        gap, counted = self._standing(lines)
        return {
            "gap": None if gap is None else f"{gap:.2f}",
            "counted": None if gap is None else f"{counted:.2f}",
        }

    def _product(self, id_):
        product = PRODUCT_OF[id_]
        return {
            "id": id_,
            "type": "variation" if "size" in product else "simple",
            "permalink": "/product/",
            "prices": {"price": str(self._price(id_))},
            "is_purchasable": bool(product["regular_price"]) and "post_password" not in product,
            "is_in_stock": True,
            "add_to_cart": {"minimum": 1, "maximum": self._most(id_)},
        }

    def _cart(self):
        names = ("line_subtotal", "line_subtotal_tax", "line_total", "line_total_tax")
        items = [
            {
                "key": str(id_),
                "id": id_,
                "quantity": units,
                "name": escape(PRODUCT_OF[id_]["name"].partition(" - ")[0]),
                "sku": PRODUCT_OF[id_].get("sku", "tee" if "size" in PRODUCT_OF[id_] else ""),
                "prices": {"price": str(self._price(id_)), "currency_minor_unit": 2},
                "totals": dict(zip(names, map(str, totals), strict=True)),
            }
            for (id_, units), totals in zip(
                self._lines.items(), self._totals(self._lines), strict=True
            )
        ]
        gap, counted = self._standing(self._lines)
        needs_shipping = any(not PRODUCT_OF[id_].get("virtual") for id_ in self._lines)
        rates = [{"method_id": "flat_rate", "price": "600", "selected": gap != 0}]
        rates += [{"method_id": "free_shipping", "price": "0", "selected": True}] * (gap == 0)
        entered = sum(
            float(PRODUCT_OF[id_]["regular_price"]) * units for id_, units in self._lines.items()
        )
        own = self._goal(self._lines) | {
            "price_factor": max(round(counted / entered, 3), 0.01) if entered else 1,
            "quote_url": "/shop/?wc-ajax=cartfill_quote",
        }
        return {
            "items": items,
            "coupons": [{"discount_type": COUPONS[self._coupon]["discount_type"]}]
            if self._coupon
            else [],
            "totals": {"currency_code": "USD", "currency_minor_unit": 2},
            "needs_shipping": needs_shipping,
            "shipping_rates": [{"shipping_rates": rates}] if needs_shipping else [],
            "extensions": {"cartfill": own} if self._has_plugin else {},
        }
