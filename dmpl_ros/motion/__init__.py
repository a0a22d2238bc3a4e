"""Motion models: what each kind of base can be told, and where that takes it."""
