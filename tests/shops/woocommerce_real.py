"""A real WooCommerce, set up through its REST API. It must be a throwaway: its settings are replaced."""

import httpx

from shops.woocommerce_plan import BASE, COUPONS, FREE_SHIPPING, PRODUCTS, RATES, SIZES, TAX_MODES


class RealShop:
    def __init__(self, address):
        url = httpx.URL(address)
        self.url = str(url.copy_with(username=None, password=None)).rstrip("/")
        self._client = httpx.Client(auth=(url.username, url.password), trust_env=False, timeout=120)
        self.ids, self.exported, self._zones = {}, [], {}
        # All guests share a nonce.
        headers = httpx.get(
            f"{self.url}/?rest_route=/wc/store/v1/cart", trust_env=False, timeout=120
        ).headers
        self._nonce, self._has_extras = headers["nonce"], "x-cartfill-extras" in headers
        self._clear()
        self._add_products()
        self._add_zones_and_coupons()
        self.pages = {
            "block": self.rest(
                f"wp/v2/pages/{self.rest('wc/v3/settings/advanced/woocommerce_cart_page_id')['value']}"
            )["link"],
            "classic": self.page("classic", "[woocommerce_cart]"),
        }

    def rest(self, route, body=None, method="POST", **query):
        reply = self._client.request(
            "GET" if body is None else method,
            f"{self.url}/",
            params={"rest_route": f"/{route}", **query},
            json=body,
        )
        assert reply.is_success, reply.text
        return reply.json()

    def page(self, title, content):
        found = self.rest("wp/v2/pages", slug=title)
        fields = {"title": title, "content": content, "status": "publish"}
        return self.rest(f"wp/v2/pages/{found[0]['id']}" if found else "wp/v2/pages", fields)[
            "link"
        ]

    def set_options(self, group, **options):
        update = [{"id": f"woocommerce_{name}", "value": value} for name, value in options.items()]
        self.rest(f"wc/v3/settings/{group}/batch", {"update": update})

    def use(self, tax_mode, api, has_plugin=True):
        mode = TAX_MODES[tax_mode]
        self.set_options(
            "general", calc_taxes="yes" if mode else "no", default_country=f"{BASE}:CA"
        )
        is_gross, shown = mode and mode[0], "incl" if mode and mode[1] else "excl"
        self.set_options(
            "tax",
            prices_include_tax="yes" if is_gross else "no",
            tax_display_cart=shown,
            tax_display_shop=shown,
        )
        self.rest("wp/v2/plugins/cartfill/cartfill", {"status": "active"})
        self.rest("wp/v2/settings", {"cartfill_address": api if has_plugin else ""})
        if not has_plugin:
            self.pages["bare"] = self.page(
                "bare", f"<!-- wp:html -->{bare_tag(api)}<!-- /wp:html -->[woocommerce_cart]"
            )

    def list_first(self, method_id):
        """Orders the home zone's rates."""
        route = f"{self._zones[BASE]}/methods"
        for method in self.rest(route):
            self.rest(f"{route}/{method['id']}", {"order": 1 + (method["method_id"] != method_id)})

    def route_of(self, name):
        parent = self.parents.get(name[:3])
        return f"wc/v3/products/{f'{parent}/variations/' if parent else ''}{self.ids[name]}"

    def visit(self, page, **cookies):
        """Returns the Store API as this page's shopper. The cookies are for woocommerce_extras.php."""
        root = f"{self.url}/?rest_route=/wc/store/v1/"

        def store(path, body=None):
            if path == "batch":
                return batch(body)
            url = root + path.replace("?", "&")
            if body is None:
                return page.request.get(url).json()
            reply = page.request.post(url, data=body, headers={"Nonce": self._nonce})
            assert reply.ok, reply.text()
            return reply.json()

        def batch(changes):
            """Each is a path and a body. WordPress starts only once, and the last reply is returned."""
            asked = [
                {"path": f"/wc/store/v1/{path}", "body": body, "headers": {"Nonce": self._nonce}}
                for path, body in changes
            ]
            replies = page.request.post(f"{root}batch", data={"requests": asked}).json()[
                "responses"
            ]
            assert all(reply["status"] < 300 for reply in replies), replies
            return replies[-1]["body"]

        assert self._has_extras or not cookies, "copy woocommerce_extras.php to mu-plugins"
        self.leave(page)
        page.context.unroute("**/shop/**")
        page.context.clear_cookies()
        for name, value in cookies.items():
            page.context.add_cookies([{"name": name, "value": str(value), "url": self.url}])
        return store

    def leave(self, page):
        """Any request of an open page saves its session, over what changed meanwhile."""
        page.goto("about:blank")

    def quotes(self, page, asked):
        return page.request.post(f"{self.url}/?wc-ajax=cartfill_quote", data=asked).json()

    def _clear(self):
        for kind in ("products", "coupons", "taxes"):
            found = self.rest(f"wc/v3/{kind}", per_page=100)
            self.rest(f"wc/v3/{kind}/batch", {"delete": [each["id"] for each in found]})
        for attribute in self.rest("wc/v3/products/attributes"):
            self.rest(f"wc/v3/products/attributes/{attribute['id']}", {"force": True}, "DELETE")
        for zone in self.rest("wc/v3/shipping/zones")[1:]:
            self.rest(f"wc/v3/shipping/zones/{zone['id']}", {"force": True}, "DELETE")

    def _add_products(self):
        # The tee's sizes are the terms of a global attribute. The others' are their own.
        self.global_size = {"id": self.rest("wc/v3/products/attributes", {"name": "Size"})["id"]}
        size_of = {name: self.global_size if name == "Tee" else {"name": "Size"} for name in SIZES}
        parents = {}
        for name, options in SIZES.items():
            sizes = [size_of[name] | {"options": options, "variation": True}]
            fields = {"name": name, "type": "variable", "sku": name.lower(), "attributes": sizes}
            parents[name] = self.rest("wc/v3/products", fields)["id"]
        self.parents = parents
        for product in PRODUCTS:
            route, fields = "wc/v3/products", product
            if "size" in product:
                parent = product["name"][:3]
                route = f"{route}/{parents[parent]}/variations"
                chosen = [size_of[parent] | {"option": product["size"]}] if product["size"] else []
                fields = {"regular_price": product["regular_price"], "attributes": chosen}
            self.ids[product["name"]] = self.rest(route, fields)["id"]
        self.exported = self.rest("wc/v3/products", per_page=100)
        for parent in parents.values():
            self.exported += self.rest(f"wc/v3/products/{parent}/variations")

    def _add_zones_and_coupons(self):
        for country, free in FREE_SHIPPING.items():
            zone = (
                f"wc/v3/shipping/zones/{self.rest('wc/v3/shipping/zones', {'name': country})['id']}"
            )
            self._zones[country] = zone
            self.rest(f"{zone}/locations", [{"code": country, "type": "country"}], "PUT")
            self.rest(f"{zone}/methods", {"method_id": "flat_rate", "settings": {"cost": "6"}})
            if free:
                self.rest(f"{zone}/methods", {"method_id": "free_shipping", "settings": free})
            for kind, rate in zip(("standard", "reduced-rate"), RATES[country], strict=True):
                self.rest("wc/v3/taxes", {"country": country, "rate": str(rate), "class": kind})
        for code, coupon in COUPONS.items():
            only = [
                id_ for name, id_ in self.ids.items() if name.startswith(coupon.get("only", "\0"))
            ]
            self.rest("wc/v3/coupons", coupon | {"code": code, "product_ids": only})


def bare_tag(api):
    return f'<script src="{api}/widget.js" data-platform="woocommerce" data-threshold="60" data-redraw async></script>'
