<?php

// Who is shopping: a signed token for the widget, and the widget's visitor id for the order.

namespace Cartfill;

/** It travels in the cart's reply, which no page cache keeps. */
function customer_token(): ?string
{
    $key = (string) get_option('cartfill_signing_key', '');
    $signed = get_current_user_id() . '.' . (intdiv(time(), HOUR_IN_SECONDS) + 2) * HOUR_IN_SECONDS;
    return $key && is_user_logged_in() ? $signed . '.' . hash_hmac('sha256', $signed, $key) : null;
}

function note_visitor(\WC_Order $order): void
{
    if ($rate = rate()) {
        $order->update_meta_data('_cartfill_rate', $rate);
    }
    $visitor = $_COOKIE['cartfill_visitor'] ?? '';
    if (is_string($visitor) && preg_match('/^\w{1,64}$/D', $visitor)) {
        $order->update_meta_data('_cartfill_visitor', $visitor);
    }
}
