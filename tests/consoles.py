"""An owner's moves in the console."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from helpers import api, quick

PASSWORD = "a long password"
expect.set_options(timeout=60_000)


def csrf_of(reply):
    return {"csrf": re.search(r'name="csrf" value="(.+?)"', reply.text)[1]}


@contextmanager
def logged_in(store, **settings):
    """With no browser."""
    with api(quick(store=store, console={"password": PASSWORD}, **settings)) as client:
        csrf = csrf_of(client.post("/admin/login", data={"password": PASSWORD}))
        client.send_form = lambda path, **form: client.post(f"/admin/{path}", data=csrf | form)
        client.csrf = csrf["csrf"]
        yield client


def log_in(page, url, password=PASSWORD):
    page.goto(f"{url}/admin/")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def press(page, name):
    with page.expect_navigation(timeout=90_000):
        page.get_by_role("button", name=name, exact=True).or_(
            page.get_by_role("link", name=name, exact=True)
        ).first.click()


def fill(page, **values):
    for name, value in values.items():
        field = page.locator(f'[name="{name.replace("__", ".")}"]:visible')
        (field.select_option if name in ("kind", "action") else field.fill)(value)


def shows(page, text):
    expect(page.get_by_role("main")).to_contain_text(text, timeout=180_000)
