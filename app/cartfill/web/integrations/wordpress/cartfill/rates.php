<?php

// WooCommerce keeps a zone's first rate chosen, so a cart that has earned free shipping may still pay.

namespace Cartfill;

const CHOSEN_FOR_THEM = 'cartfill_default_rates';

/** WooCommerce asks this whenever the rates on offer change. A shopper's own choice stands. */
function prefer_free_rate($default, $rates, $chosen)
{
    if (get_option('cartfill_choose_free', 'yes') !== 'yes' || !WC()->session) {
        return $default;
    }
    $ours = (array) WC()->session->get(CHOSEN_FOR_THEM, []);
    $zone = implode(' ', array_keys(array_filter($rates, fn ($rate) => !is_free_rate($rate))));
    if ($chosen && isset($rates[$chosen], $ours[$zone]) && $chosen !== $ours[$zone]) {
        return $chosen;
    }
    $is_collected = $default === $chosen && strpos((string) $chosen, 'pickup') !== false;
    $free = $is_collected ? null : array_key_first(array_filter($rates, __NAMESPACE__ . '\is_free_rate'));
    WC()->session->set(CHOSEN_FOR_THEM, [$zone => $free ?? $default] + array_slice($ours, 0, 9));
    return $free ?? $default;
}

function is_free_rate($rate): bool
{
    return (float) $rate->get_cost() <= 0 && strpos($rate->get_method_id(), 'pickup') === false;
}
