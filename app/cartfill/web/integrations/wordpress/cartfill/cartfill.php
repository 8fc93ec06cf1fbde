<?php

/**
 * Plugin Name: cartfill
 * Description: Shows how far the cart is from free shipping, and the items that get it there.
 * Version: 0.2.0
 * Requires at least: 6.5
 * Requires PHP: 7.4
 * Requires Plugins: woocommerce
 * License: MIT
 *
 * No page of the shop waits for the cartfill server, so the shop works without it.
 */

namespace Cartfill;

defined('ABSPATH') || exit;

require __DIR__ . '/settings.php';
require __DIR__ . '/placement.php';
require __DIR__ . '/shipping.php';
require __DIR__ . '/rates.php';
require __DIR__ . '/currency.php';
require __DIR__ . '/quotes.php';
require __DIR__ . '/status.php';
require __DIR__ . '/shoppers.php';
require __DIR__ . '/connection.php';

add_action('before_woocommerce_init', function (): void {
    foreach (['custom_order_tables', 'cart_checkout_blocks'] as $feature) {
        \Automattic\WooCommerce\Utilities\FeaturesUtil::declare_compatibility($feature, __FILE__);
    }
});

add_action('init', __NAMESPACE__ . '\register_settings');
add_action('admin_menu', __NAMESPACE__ . '\add_settings_page');
add_filter('plugin_action_links_' . plugin_basename(__FILE__), __NAMESPACE__ . '\link_to_settings');

add_action('woocommerce_init', function (): void {
    if (address()) {
        place_widget();
        extend_cart_reply();
        add_filter('woocommerce_shipping_chosen_method', __NAMESPACE__ . '\prefer_free_rate', 10, 3);
        add_action('woocommerce_checkout_create_order', __NAMESPACE__ . '\note_visitor');
        add_action('woocommerce_store_api_checkout_update_order_meta', __NAMESPACE__ . '\note_visitor');
        add_action('wc_ajax_cartfill_quote', __NAMESPACE__ . '\send_quotes');
    }
});
