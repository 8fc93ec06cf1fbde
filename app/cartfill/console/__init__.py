"""The merchant's console at /admin: pages rendered on the server."""
