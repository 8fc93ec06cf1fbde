<?php

// How far the cart is from free shipping, by WooCommerce's own methods for this shopper's zone.

namespace Cartfill;

use WC_Cart;
use WC_Shipping_Free_Shipping;
use WC_Shipping_Zones;

function extend_cart_reply(): void
{
    woocommerce_store_api_register_endpoint_data([
        'endpoint' => 'cart',
        'namespace' => 'cartfill',
        'data_callback' => function (): array {
            $goal = WC()->cart->show_shipping() ? free_shipping_goal() : null;
            return [
                'gap' => $goal ? amount($goal['gap']) : null,
                'counted' => $goal ? amount($goal['counted']) : null,
                'price_factor' => price_factor(WC()->cart, $goal['ignores_coupons'] ?? false),
                'rate' => rate(),
                'quote_url' => \WC_AJAX::get_endpoint('cartfill_quote'),
                'customer_token' => customer_token(),
            ];
        },
    ]);
}

function amount(float $value): string
{
    return number_format($value, wc_get_price_decimals(), '.', '');
}

/** The nearest way to ship every package free, or null if spending more opens none. */
function free_shipping_goal(): ?array
{
    $farthest = null;
    foreach (WC()->cart->needs_shipping() ? WC()->cart->get_shipping_packages() : [] as $package) {
        $zone = WC_Shipping_Zones::get_zone_matching_package($package);
        $goals = array_filter(array_map(fn ($method) => goal_of($method, $package), $zone->get_shipping_methods(true)));
        if (($stated = stated_threshold($zone, $package)) !== null) {
            $counted = counted(WC()->cart, false);
            $goals = [['gap' => lacking($counted, $stated), 'counted' => $counted, 'ignores_coupons' => false]];
        }
        if (!$goals || !WC()->shipping()->is_package_shippable($package)) {
            return null;
        }
        usort($goals, fn ($one, $other) => $one['gap'] <=> $other['gap']);
        $farthest = $farthest && $farthest['gap'] >= $goals[0]['gap'] ? $farthest : $goals[0];
    }
    return $farthest;
}

/** For a shop whose free shipping comes from another method. It is in the shopper's currency. */
function stated_threshold(\WC_Shipping_Zone $zone, ?array $package): ?float
{
    $threshold = apply_filters('cartfill_free_shipping_threshold', null, $zone, $package);
    return is_numeric($threshold) ? (float) $threshold : null;
}

function goal_of($method, array $package): ?array
{
    if (!$method instanceof WC_Shipping_Free_Shipping) {
        return null;
    }
    $ignores_coupons = $method->ignore_discounts !== 'no';
    $goal = ['gap' => 0.0, 'counted' => counted(WC()->cart, $ignores_coupons), 'ignores_coupons' => $ignores_coupons];
    if ($method->is_available($package)) {
        return $goal;
    }
    // Would the amount alone do? The method may also want a coupon, or a plugin may rule it out.
    $without_amount = clone $method;
    $without_amount->min_amount = 0;
    $gap = lacking($goal['counted'], (float) $method->min_amount);
    return $gap > 0 && $without_amount->is_available($package) ? ['gap' => $gap] + $goal : null;
}

/** Rounded up, because a converted threshold may lie between two cents. */
function lacking(float $counted, float $threshold): float
{
    $scale = 10 ** wc_get_price_decimals();
    return max(0.0, ceil(round(($threshold - $counted) * $scale, 4)) / $scale);
}

/** The total that WooCommerce compares with a method's minimum amount. */
function counted(WC_Cart $cart, bool $ignores_coupons): float
{
    $discount = $cart->get_discount_total() + ($cart->display_prices_including_tax() ? $cart->get_discount_tax() : 0);
    return round($cart->get_displayed_subtotal() - ($ignores_coupons ? 0 : $discount), wc_get_price_decimals());
}

/** About how much of a further item's entered price would count, after tax and percentage coupons. */
function price_factor(WC_Cart $cart, bool $ignores_coupons): float
{
    $entered = $percent = 0;
    foreach ($cart->get_cart() as $line) {
        $entered += (float) $line['data']->get_price() * $line['quantity'];
    }
    foreach ($ignores_coupons ? [] : $cart->get_coupons() as $coupon) {
        $percent += $coupon->is_type('percent') ? (float) $coupon->get_amount() : 0;
    }
    $tax = $entered > 0 ? $cart->get_displayed_subtotal() / $entered : 1;
    return min(max(round($tax * (1 - $percent / 100), 3), 0.01), 10);
}
