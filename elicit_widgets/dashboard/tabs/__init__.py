"""The dashboard's tabs. `tab_registry` lists them."""
