"""Input widgets, bqplot charts, and the views that compose them."""
