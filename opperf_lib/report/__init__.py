"""Reports: terminal, Markdown, JSON, CSV and HTML, and the site."""
