"""The results for people to read: a page for the catalog, and an explanation for each product."""
