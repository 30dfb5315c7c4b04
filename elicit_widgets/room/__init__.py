"""The room: a web server on which experts answer by link, and the client that administers it."""
