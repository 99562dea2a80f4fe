"""Maps and surveys as data frames, HTML and plots. The frames and the plot require the `notebook` extra."""
