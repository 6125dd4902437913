"""Tables and text, each a function of a `Posterior` or of one `Network`."""
