"""One module per table or figure; a study asks for runs and tabulates them."""
