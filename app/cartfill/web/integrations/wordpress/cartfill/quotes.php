<?php

// Trying suggestions on a copy of the cart: can they be added, and what do they then count for?

namespace Cartfill;

use WC_Product;

const MOST_QUOTES = 40;
const MOST_ITEMS = 9;

/**
 * The body is a list of suggestions, each a list of `id` and `quantity`, negative to remove.
 * It changes nothing, so needs no nonce.
 */
function send_quotes(): void
{
    // Saving the session would overwrite what the shopper changes in the meantime.
    remove_action('shutdown', [WC()->session, 'save_data'], 20);
    add_filter('woocommerce_persistent_cart_enabled', '__return_false');
    add_filter('woocommerce_set_cookie_enabled', '__return_false');
    add_filter('woocommerce_cart_ready_to_calc_shipping', '__return_false');
    $asked = json_decode(file_get_contents('php://input', false, null, 0, 32768), true, 4);
    if (!is_array($asked) || count($asked) > MOST_QUOTES) {
        wp_send_json(['detail' => 'send a list of at most ' . MOST_QUOTES . ' suggestions'], 400);
    }
    WC()->cart->calculate_totals();
    $goal = free_shipping_goal();
    wp_send_json(array_map(fn ($wanted) => quote($wanted, $goal), array_values($asked)));
}

/** A shop may hide shipping until it has an address, and then the zone is only a guess. */
function shows_shipping(): bool
{
    remove_filter('woocommerce_cart_ready_to_calc_shipping', '__return_false');
    $shows = WC()->cart->show_shipping();
    add_filter('woocommerce_cart_ready_to_calc_shipping', '__return_false');
    return $shows;
}

function quote($wanted, ?array $goal): ?array
{
    if (!is_array($wanted) || !$wanted || count($wanted) > MOST_ITEMS) {
        return null;
    }
    $cart = WC()->cart;
    $before = counted($cart, false);
    WC()->cart = clone $cart;
    try {
        $items = array_map(__NAMESPACE__ . '\try_adding', array_values($wanted));
        if (in_array(null, $items, true)) {
            return null;
        }
        WC()->cart->calculate_totals();
        $after = shows_shipping() ? free_shipping_goal() : null;
        $found = ['items' => $items, 'gap' => $after ? amount($after['gap']) : null];
        $found['counted'] = $after ? amount($after['counted']) : null;
        if (empty($goal['gap'])) {
            return $found + ['counts' => counted(WC()->cart, false) - $before];
        }
        if ($after && !$after['gap']) {
            return $found + ['counts' => max($goal['gap'], $after['counted'] - $goal['counted'])];
        }
        return $found + ['counts' => $after ? $goal['gap'] - $after['gap'] : 0];
    } finally {
        WC()->cart = $cart;
    }
}

/** Puts an item in the copy, without the hooks of a real addition. Null if the shop would refuse it. */
function try_adding($wanted): ?array
{
    $id = is_array($wanted) ? absint($wanted['id'] ?? 0) : 0;
    $product = $id ? wc_get_product($id) : null;
    $quantity = $product ? (int) ($wanted['quantity'] ?? 1) : 0;
    if ($quantity < 0) {
        return try_removing($id, -$quantity);
    }
    if (!$quantity || !may_be_added($product, $quantity)) {
        return null;
    }
    $product_id = $product->get_parent_id() ?: $id;
    $variation_id = $product->is_type('variation') ? $id : 0;
    $variation = $variation_id ? $product->get_variation_attributes() : [];
    $is_valid = $product->is_type(['simple', 'variation'])
        && apply_filters('woocommerce_add_to_cart_validation', true, $product_id, $quantity, $variation_id, $variation);
    $open = $is_valid && in_array('', $variation, true) ? open_attributes($product_id, $variation) : [];
    // WPML and Polylang give the page in the shopper's language.
    $translation = wc_get_product(apply_filters('wpml_object_id', $id, get_post_type($id), true));
    $page = ($translation ?: $product)->get_permalink();

    $contents = WC()->cart->get_cart_contents();
    $key = WC()->cart->generate_cart_id($product_id, $variation_id, $variation);
    $quantity += $contents[$key]['quantity'] ?? 0;
    $line = compact('key', 'product_id', 'variation_id', 'variation', 'quantity') + ['data' => $product];
    WC()->cart->set_cart_contents(array_replace($contents, [$key => $line]));
    return [
        'price' => amount((float) wc_get_price_to_display($product, ['display_context' => 'cart'])),
        'url' => $page,
        'choose' => $is_valid && !$open ? null : $page,
        'open' => $open,
    ];
}

/** Those that a variation leaves at "any", each with the values to choose from. */
function open_attributes(int $product_id, array $variation): array
{
    $open = [];
    foreach (wc_get_product($product_id)->get_variation_attributes() as $name => $values) {
        if (($variation[wc_variation_attribute_name($name)] ?? '') === '') {
            $title = fn ($value) => taxonomy_exists($name) ? get_term_by('slug', $value, $name)->name : $value;
            $open[] = [
                'attribute' => $name,
                'label' => wc_attribute_label($name),
                'values' => array_map(
                    fn ($value) => ['value' => $value, 'name' => $title($value)],
                    array_values($values)
                ),
            ];
        }
    }
    return $open;
}

function try_removing(int $id, int $quantity): ?array
{
    $contents = WC()->cart->get_cart_contents();
    foreach ($contents as $key => $line) {
        if (($line['variation_id'] ?: $line['product_id']) === $id && $line['quantity'] >= $quantity) {
            $contents[$key]['quantity'] -= $quantity;
            WC()->cart->set_cart_contents(array_filter($contents, fn ($line) => $line['quantity'] > 0));
            return [];
        }
    }
    return null;
}

function may_be_added(WC_Product $product, int $quantity): bool
{
    $product_id = $product->get_parent_id() ?: $product->get_id();
    $of_stock = WC()->cart->get_cart_item_quantities()[$product->get_stock_managed_by_id()] ?? 0;
    $is_in_cart = in_array($product_id, array_column(WC()->cart->get_cart(), 'product_id'), true);
    return $product->is_purchasable()
        && $product->is_in_stock()
        && $product->has_enough_stock($of_stock + $quantity)
        && !($product->is_sold_individually() && ($is_in_cart || $quantity > 1))
        && !post_password_required($product_id);
}
