"""Code that exists only to read study files of formats 1 and 2, and exports of release 0.1.0."""
