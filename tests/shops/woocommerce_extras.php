<?php

// What other plugins do to a shop, each turned on by a cookie. Copy it to a test shop's wp-content/mu-plugins.

// `currency`: a currency plugin. Euros get charm prices; yen and the minimum amounts are not rounded at all.
$currency = $_COOKIE['currency'] ?? '';
if ($rate = ['EUR' => 0.9137, 'JPY' => 151.37][$currency] ?? null) {
    $converted = fn ($amount) => $amount ? $amount * $rate : $amount;
    $price = fn ($amount) => $amount && $currency === 'EUR' ? ceil($amount * $rate) - 0.01 : $converted($amount);
    add_filter('woocommerce_currency', fn () => $currency);
    add_filter('wc_get_price_decimals', fn () => $_COOKIE['decimals'] ?? ($currency === 'JPY' ? 0 : 2));
    foreach (['price', 'regular_price', 'sale_price'] as $field) {
        add_filter("woocommerce_product_get_$field", $price);
        add_filter("woocommerce_product_variation_get_$field", $price);
    }
    add_filter('woocommerce_coupon_get_amount', fn ($amount, $coupon) => $coupon->is_type('percent') ? $amount : $converted($amount), 10, 2);
    add_filter('woocommerce_shipping_method_add_rate_args', fn ($args) => ['cost' => $converted($args['cost'])] + $args);
    add_filter('woocommerce_shipping_free_shipping_instance_option', fn ($value, $key) => $key === 'min_amount' ? $converted($value) : $value, 10, 2);
}

// `threshold`: a shipping plugin whose flat rate is free from that amount, and says so through our filter.
if ($threshold = $_COOKIE['threshold'] ?? null) {
    add_filter('cartfill_free_shipping_threshold', fn () => $threshold);
    add_filter('woocommerce_shipping_method_add_rate_args', fn ($args) => WC()->cart->get_subtotal() >= $threshold ? ['cost' => 0] + $args : $args);
}

// `engraving`: an add-on, on every line of the cart.
if (isset($_COOKIE['engraving'])) {
    add_filter('woocommerce_get_item_data', fn ($data) => [...$data, ['key' => 'Engraving', 'value' => 'For Ann']]);
}

add_action('rest_api_init', fn () => header('X-Cartfill-Extras: yes'));
