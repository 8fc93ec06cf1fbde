<?php

// The shopper's currency. Currency plugins convert prices through filters, so the rate shows in any price.

namespace Cartfill;

/** Units of the shopper's currency for one of the shop's. Null at home. */
function rate(): ?string
{
    if (get_woocommerce_currency() === get_option('woocommerce_currency')) {
        return null;
    }
    $shown = $entered = 0;
    $in_cart = WC()->cart ? array_column(WC()->cart->get_cart(), 'data') : [];
    // A cart alone may hold only a gift, or one cheap item whose price is rounded far up.
    foreach ([...$in_cart, ...wc_get_products(['limit' => 5, 'status' => 'publish'])] as $product) {
        $shown += (float) $product->get_price();
        $entered += (float) get_post_meta($product->get_id(), '_price', true);
    }
    $rate = apply_filters('cartfill_currency_rate', $shown > 0 && $entered > 0 ? $shown / $entered : null);
    return $rate ? number_format((float) $rate, 8, '.', '') : null;
}
