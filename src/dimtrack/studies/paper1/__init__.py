"""Tables and figures of paper 1 (transients in temporal profiles)."""
