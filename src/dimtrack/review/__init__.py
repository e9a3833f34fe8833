"""From a night's tracks to the ones that a person has accepted."""
