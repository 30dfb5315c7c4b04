"""The facilitator's dashboard pages, which run without a browser."""
