"""The table that says what each column is: how it is proposed, and how it is read back."""
