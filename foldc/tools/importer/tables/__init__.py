"""What a table's name stands for: its declaration, its files, and its rows at each point of a script."""
