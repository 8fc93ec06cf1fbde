"""Shopify's GraphQL Admin API, and its webhooks."""
