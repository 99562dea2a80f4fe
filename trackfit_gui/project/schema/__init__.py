"""The schema of `project.json`: one record per stored object, with conversions to and from the model.

A record's keys, defaults and enum values are the file format, and do not follow changes to the model.
To store a new model field, add it to the record with a default for older files, and add one line each to `from_model`
and `to_model`. Any other change to a record needs an entry in `migrations`.
"""
