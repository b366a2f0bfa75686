"""`explain --analyze`: one profiled run of the folded plan, and where its rows and its time went."""
