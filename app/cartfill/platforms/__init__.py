"""The shops that cartfill connects to. A new platform is a folder here, and a line in this list."""

from cartfill.platforms import shopify, woocommerce

PLATFORMS = {
    platform.name: platform
    for platform in (
        shopify.PLATFORM,
        woocommerce.PLATFORM,
    )
}
