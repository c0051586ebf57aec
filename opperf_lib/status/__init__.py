"""How a workspace stands, from what it has stored: its problems, and whether its newest revision is judged."""
