"""Array functions that describe an image: colour, texture, shape, and the features of the published methods."""
