"""Split, fit, calibrate, score and save, alike for nodes and graphs and for every target."""
