"""Making and varying pipelines that are valid for a table's shape and sign."""
