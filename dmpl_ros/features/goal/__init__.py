"""The features of a goal model, and the navigation function that tells them which way leads on."""
