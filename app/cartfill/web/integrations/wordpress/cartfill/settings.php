<?php

// The settings page, under WooCommerce.

namespace Cartfill;

const SWITCHES = [
    'cartfill_choose_free' => 'Choose free shipping once it is earned, unless the shopper chose another rate',
    'cartfill_on_products' => 'Show the widget on product pages too',
];

function address(): string
{
    // The console's download has its server's address in this file.
    $packed = __DIR__ . '/address.txt';
    return (string) get_option('cartfill_address', is_readable($packed) ? trim(file_get_contents($packed)) : '');
}

function measuring(): string
{
    return checked_measuring(get_option('cartfill_measure'));
}

function checked_measuring($given): string
{
    return in_array($given, ['consent', 'always'], true) ? $given : '';
}

function register_settings(): void
{
    register_setting('cartfill', 'cartfill_address', [
        'type' => 'string',
        'show_in_rest' => true,
        'sanitize_callback' => __NAMESPACE__ . '\checked_address',
    ]);
    register_setting('cartfill', 'cartfill_measure', [
        'type' => 'string',
        'show_in_rest' => true,
        'sanitize_callback' => __NAMESPACE__ . '\checked_measuring',
    ]);
    foreach (array_keys(SWITCHES) as $name) {
        register_setting('cartfill', $name, [
            'type' => 'string',
            'show_in_rest' => true,
            'sanitize_callback' => fn ($given) => $given === 'yes' ? 'yes' : 'no',
        ]);
    }
    register_setting('cartfill', 'cartfill_shop_key', ['sanitize_callback' => __NAMESPACE__ . '\take_shop_key']);
}

function checked_address($given): string
{
    $given = preg_replace('#(/widget\.js|/)+$#', '', trim((string) $given));
    if ($given === '' || (preg_match('#^https?://[^?\#]+$#i', $given) && filter_var($given, FILTER_VALIDATE_URL))) {
        return esc_url_raw($given);
    }
    if (function_exists('add_settings_error')) {
        add_settings_error('cartfill_address', 'invalid', 'The address must look like https://suggest.shop.example.');
    }
    return address();
}

function add_settings_page(): void
{
    $show = __NAMESPACE__ . '\show_settings';
    add_submenu_page('woocommerce', 'cartfill', 'cartfill', 'manage_options', 'cartfill', $show);
}

function link_to_settings(array $links): array
{
    return [sprintf('<a href="%s">Settings</a>', esc_url(admin_url('admin.php?page=cartfill'))), ...$links];
}

function show_settings(): void
{
    $connected_at = get_option('cartfill_connected_at');
    $choices = [
        '' => 'As set in cartfill',
        'consent' => 'Once the visitor consents to statistics',
        'always' => 'Always',
    ];
    ?>
    <div class="wrap">
        <h1>cartfill</h1>
        <?php settings_errors(); ?>
        <?php show_status(); ?>
        <form method="post" action="options.php">
            <?php settings_fields('cartfill'); ?>
            <table class="form-table" role="presentation">
                <tr>
                    <th><label for="cartfill_address">Server address</label></th>
                    <td>
                        <input id="cartfill_address" name="cartfill_address" type="url" class="regular-text"
                            placeholder="https://suggest.shop.example" value="<?php echo esc_attr(address()); ?>">
                        <p class="description">
                            Leave this empty to turn the widget off.
                        </p>
                    </td>
                </tr>
                <tr>
                    <th><label for="cartfill_shop_key">Shop key</label></th>
                    <td>
                        <input id="cartfill_shop_key" name="cartfill_shop_key" type="password" class="regular-text"
                            autocomplete="off">
                        <p class="description">
                            <?php if ($connected_at) : ?>
                                <strong>Connected on <?php echo esc_html(wp_date('Y-m-d', $connected_at)); ?>.</strong>
                            <?php endif; ?>
                            If the shop is not connected yet, paste the shop key from cartfill's Settings.
                        </p>
                    </td>
                </tr>
                <tr>
                    <th><label for="cartfill_measure">Measure what it earns</label></th>
                    <td>
                        <select id="cartfill_measure" name="cartfill_measure">
                            <?php foreach ($choices as $value => $label) : ?>
                                <option value="<?php echo esc_attr($value); ?>" <?php selected(measuring(), $value); ?>>
                                    <?php echo esc_html($label); ?>
                                </option>
                            <?php endforeach; ?>
                        </select>
                        <p class="description">
                            It sets a cookie with a random id. Consent is read from the WP Consent API.
                        </p>
                    </td>
                </tr>
                <?php foreach (SWITCHES as $name => $label) : ?>
                    <tr><td colspan="2"><label>
                        <input type="checkbox" name="<?php echo esc_attr($name); ?>" value="yes"
                            <?php checked(get_option($name, 'yes'), 'yes'); ?>>
                        <?php echo esc_html($label); ?>
                    </label></td></tr>
                <?php endforeach; ?>
            </table>
            <?php submit_button(); ?>
        </form>
        <?php show_zones(); ?>
    </div>
    <?php
}
