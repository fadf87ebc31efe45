"""From text to trees: scanning, splitting, preprocessing, repair and parsing."""
