"""Reading what shops export: tables of text, then orders and catalogs."""
