"""Shopify and WooCommerce: their payloads, webhooks and APIs, and keeping a store in step."""
