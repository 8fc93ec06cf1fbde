<?php

// Where the widget appears. Its markup is the same for every shopper, so a page cache may keep it.

namespace Cartfill;

function place_widget(): void
{
    add_action('woocommerce_before_cart', fn () => print(widget()));
    add_action('woocommerce_widget_shopping_cart_before_buttons', fn () => print(widget('drawer')));
    add_filter('render_block_woocommerce/cart', fn ($html) => widget() . $html);
    add_filter('render_block_woocommerce/mini-cart-products-table-block', fn ($html) => $html . widget('drawer'));
    if (get_option('cartfill_on_products', 'yes') === 'yes') {
        add_action('woocommerce_after_add_to_cart_form', fn () => print(widget('product')));
    }
    // Any page may hold a mini cart. With `async`, none of them waits for our server.
    add_action('wp_enqueue_scripts', function (): void {
        wp_enqueue_script('cartfill', address() . '/widget.js', [], null, ['strategy' => 'async', 'in_footer' => true]);
    });
}

function widget(string $placement = 'cart'): string
{
    $attributes = [
        'cart' => 'style="margin-bottom:1.5em"',
        'drawer' => 'lazy top-picks="2" style="margin-block:1em"',
        'product' => sprintf('placement="product" product="%d" top-picks="3" style="margin-block:1em"', get_the_ID()),
    ];
    return sprintf(
        '<div class="cartfill%s">'
            . '<cart-fill platform="woocommerce" redraw api="%s" root="%s" %s %s></cart-fill></div>',
        $placement === 'cart' ? ' cartfill-page alignwide' : '',
        esc_url(address()),
        esc_url(rest_url('wc/store/v1/')),
        measuring() ? sprintf('measure="%s"', measuring()) : '',
        $attributes[$placement]
    );
}
