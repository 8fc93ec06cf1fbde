<?php

// For the settings page: whether all is working, and which zones have a threshold that we understand.

namespace Cartfill;

use WC_Shipping_Free_Shipping;
use WC_Shipping_Zone;
use WC_Shipping_Zones;

function show_status(): void
{
    if (!address()) {
        return;
    }
    $fault = fault();
    printf(
        '<div class="notice notice-%s inline"><p>%s <a href="%s">See the results</a></p></div>',
        $fault ? 'warning' : 'success',
        esc_html($fault ?? 'All is working.'),
        esc_url(address() . '/admin/results')
    );
}

function fault(): ?string
{
    $origin = preg_replace('#^(\w+://[^/]+).*#', '$1', home_url());
    $asked = ['timeout' => 5, 'redirection' => 0, 'headers' => ['Origin' => $origin]];
    $reply = wp_remote_get(address() . '/v1/widget/status', $asked);
    $found = json_decode(wp_remote_retrieve_body($reply), true);
    if (!isset($found['is_ready'])) {
        return 'The cartfill server does not answer.';
    }
    if (!wp_remote_retrieve_header($reply, 'access-control-allow-origin')) {
        return "The server does not allow $origin yet. Connect this shop, or add it on cartfill's Settings page.";
    }
    if (!$found['is_ready']) {
        return 'The server has nothing to suggest yet. Finish its set-up.';
    }
    return $found['is_synced'] ? null : 'Suggestions work, but orders and stock do not reach the server.';
}

function show_zones(): void
{
    echo '<h2>Free shipping by zone</h2><table class="widefat striped">';
    foreach ([...array_keys(WC_Shipping_Zones::get_zones()), 0] as $id) {
        $zone = new WC_Shipping_Zone($id);
        printf('<tr><td>%s</td><td>%s</td></tr>', esc_html($zone->get_zone_name()), wp_kses_post(zone_note($zone)));
    }
    echo '</table><p>For another shipping method, state its threshold with the filter ';
    echo '<code>cartfill_free_shipping_threshold</code>.</p>';
}

function zone_note(WC_Shipping_Zone $zone): string
{
    if (($stated = stated_threshold($zone, null)) !== null) {
        return 'From ' . wc_price($stated) . ', by your filter';
    }
    foreach ($zone->get_shipping_methods(true) as $method) {
        if (!$method instanceof WC_Shipping_Free_Shipping) {
            continue;
        }
        if (!$method->requires) {
            return 'Always free';
        }
        if (in_array($method->requires, ['min_amount', 'either', 'both'], true)) {
            return 'From ' . wc_price($method->min_amount) . ($method->requires === 'both' ? ', with a coupon' : '');
        }
    }
    return 'No threshold that cartfill understands, so it promises nothing here';
}
