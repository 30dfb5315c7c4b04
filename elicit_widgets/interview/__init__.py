"""One expert's interview session, which handles commands and builds screens."""
