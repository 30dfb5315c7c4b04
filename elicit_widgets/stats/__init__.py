"""Statistical routines on arrays. This package depends only on numpy and scipy."""
