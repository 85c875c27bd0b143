"""How well a version does on labelled rows."""
