"""The report for sign-off. `content` builds it from the blocks of `document`, which `html` and `pdf` render."""
