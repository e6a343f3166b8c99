"""A made-up catalogue to try the product on."""
