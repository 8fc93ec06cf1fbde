"""WooCommerce's REST API, version 3. Its webhooks send the same payloads."""
