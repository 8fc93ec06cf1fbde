<?php

// Connecting with one key: we make a REST API key, and hand it to the server.

namespace Cartfill;

const KEY_NAME = 'cartfill';

/** Returns what went wrong, or null. The shop key itself is not kept. */
function connect(string $shop_key): ?string
{
    global $wpdb;
    $table = $wpdb->prefix . 'woocommerce_api_keys';
    [$key, $secret] = ['ck_' . wc_rand_hash(), 'cs_' . wc_rand_hash()];
    $wpdb->insert($table, [
        'user_id' => get_current_user_id(),
        'description' => KEY_NAME,
        'permissions' => 'read_write',
        'consumer_key' => wc_api_hash($key),
        'consumer_secret' => $secret,
        'truncated_key' => substr($key, -7),
    ]);
    $key_id = $wpdb->insert_id;
    $reply = wp_remote_post(address() . '/v1/connect/woocommerce', [
        'headers' => ['Authorization' => "Bearer $shop_key", 'Content-Type' => 'application/json'],
        'body' => wp_json_encode(['address' => home_url(), 'public_url' => address()] + compact('key', 'secret')),
        'timeout' => 60,
        'redirection' => 0,
    ]);
    $found = json_decode(wp_remote_retrieve_body($reply), true);
    if (wp_remote_retrieve_response_code($reply) !== 200) {
        $wpdb->delete($table, ['key_id' => $key_id]);
        return is_wp_error($reply) ? $reply->get_error_message() : ($found['detail'] ?? 'it is no cartfill server');
    }
    $wpdb->query($wpdb->prepare('DELETE FROM %i WHERE description = %s AND key_id <> %d', $table, KEY_NAME, $key_id));
    update_option('cartfill_signing_key', (string) ($found['signing_key'] ?? ''), false);
    update_option('cartfill_connected_at', time(), false);
    foreach ($found['notes'] ?? [] as $note) {
        add_settings_error('cartfill_shop_key', 'note', esc_html($note), 'warning');
    }
    return null;
}

/** The settings page saves the key as if it were an option, after the address. */
function take_shop_key($given): string
{
    $given = trim((string) $given);
    if ($given !== '' && ($fault = address() ? connect($given) : 'enter the server address too')) {
        add_settings_error('cartfill_shop_key', 'refused', esc_html("Not connected: $fault"));
    }
    return '';
}
