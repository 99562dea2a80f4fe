"""The refit of the part of a map that new passes touch, tied to the rest of the map at its boundary."""
