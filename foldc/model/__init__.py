"""What the compiler and the runtime share: types, declarations, errors and the text forms of values."""
