"""Tables by cell, the Bayes limit, and inject-and-recover."""
