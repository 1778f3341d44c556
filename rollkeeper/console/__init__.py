"""`rollkeeper console`: the read model as live web pages, with the rights of whoever runs it."""
