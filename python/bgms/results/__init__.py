"""Tables and text, each a function of a `Posterior`."""
